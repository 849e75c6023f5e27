/* A process's three streams and its exit status, carried over one socket.
 *
 * A frame is a type (1 byte), a stream (1), a length (2, big-endian) and that many bytes. Each
 * stream has its own window, which the receiver reopens as it passes data on. Both ends can
 * therefore always read the socket: a stalled stream holds up no other, and a lost peer is seen
 * at once. Frames of unknown types are skipped, so that a later release may add some.
 *
 * A stream can be parked, if both ends are given a way to find each other again. The far end says
 * so, and the near end answers. Neither sends anything after that, so nothing is in flight when
 * the socket closes, and both go on from the same place on another socket. */
#pragma once

#include "agent/shared/base/process.h"

/* Optional for both ends. The near end needs only `rejoin`. */
struct relay_parking {
    char name[32]; /* of the parked stream: the far end's `is_due` sets it, for both */
    /* The near end has said that it can park. */
    void (*became_possible)(struct relay_parking *parking);
    /* Asked at least twice a second. */
    bool (*is_due)(struct relay_parking *parking);
    /* Waits for a new socket, which the relay takes. Returns -1 to give the stream up. */
    int (*rejoin)(struct relay_parking *parking);
};

/* The near end: joins our own standard streams to the process behind fd. Returns its exit status,
 * or NODE_LOST_STATUS. If this end goes away, or nothing reads its output and errors any more,
 * the far end ends the process. Output lost to a full disk never gives 0. Ignores SIGPIPE. */
int relay_attach(int fd, struct relay_parking *parking);

/* The far end, for a child that leads its own process group. Takes our ends of its streams, and
 * reaps it. As with ssh, the relay lasts until the child has exited and its outputs are closed. */
void relay_serve(int fd, pid_t child, struct process_streams streams,
                 struct relay_parking *parking);
