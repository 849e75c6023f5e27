/* A connection to one host's agent. One thread at a time may use it, beside a keepalive. */
#pragma once

#include "agent/data/protocol/host_protocol.h"
#include "agent/shared/stream/node.h"

#include <pthread.h>
#include <sys/types.h>

enum {
    STAGE_SILENCE_SECONDS = 900
};

struct host_link {
    struct node node;
    pid_t pid; /* 0 while closed */
    int fd, errors;
    char *machine;
    char *lacks;          /* as capabilities_lacking gives it */
    pthread_mutex_t turn; /* guards the next, and is held during a keepalive's greeting */
    bool is_idle;         /* open, and between requests */
};

/* Connects and greets, within 14 s. Returns -1 after adding a finding. */
int host_link_open(struct host_link *link, const struct node *host, struct findings *findings);
void host_link_close(struct host_link *link);

/* Each sends a request, and shows the agent's progress. It returns -1 if the reply holds an error,
 * or the agent says nothing for `silence_seconds`. The caller clears `reply`, which may be NULL. */
int host_link_call(struct host_link *link, struct host_request request, struct host_reply *reply,
                   double silence_seconds, struct findings *findings);
int host_link_stage(struct host_link *link, struct stage_request request, double silence_seconds,
                    struct findings *findings);

/* For a request with a stream between two replies: each gives one of them. */
int host_link_begin(struct host_link *link, struct host_request request, struct host_reply *reply,
                    double silence_seconds, struct findings *findings);
int host_link_await(struct host_link *link, struct host_reply *reply, double silence_seconds,
                    struct findings *findings);
/* Names why the conversation broke off with `error`, and closes the link. */
void host_link_lose(struct host_link *link, int error, struct findings *findings);

/* From any thread. If the agent does not answer, the link's next request finds it lost. */
void host_link_greet_if_idle(struct host_link *link);

/* Sends a file to the host's store of images. */
int host_link_store(struct host_link *link, const char *path, const char *sha256,
                    struct findings *findings);
