/* What every transport does: it carries packets to each process reliably and in order. None of its
 * operations waits.
 *
 * A transport is an instance, whose own struct begins with a struct transport. It knows the layer
 * above only through the events that it was opened with. */
#pragma once

#include "runtime/mpi/core/process.h"

#include <poll.h>

enum {
    TRANSPORT_DESCRIPTORS = 2,
    RAIL_LIMIT = 8,
    COPY_IN_LEAST = 3 << 10,
    PAYLOAD_LEAST = 8192 /* of any transport's limit */
};

struct header {
    uint64_t context;
    int32_t source, tag;
    int32_t token;
    uint32_t kind;
};

/* A buffer as another process names it. */
struct remote_memory {
    uint64_t address;
    uint32_t rails; /* a bit for each that has a key */
    uint32_t keys[RAIL_LIMIT];
};

/* A read or write of another process's memory, in which that process takes no part. */
struct remote_access {
    void *local;
    const struct remote_memory *memory;
    size_t offset, bytes;
    bool writes;
    /* Called from `poll`. Unless it is `done`, any part of the data may have moved. */
    void (*finished)(void *token, bool done);
    void *token;
};

/* The way to one process. The layer above owns it, and keeps it until the transport has closed. */
struct route {
    void *link; /* the transport's own: NULL until it sets it, and freed when it closes */
    int process;
};

/* The first three are called only from `poll`. They may send, but never poll. */
struct transport_events {
    struct route *(*route_to)(int process);
    /* The payload lasts only for the call. */
    void (*arrived)(struct route *from, const struct header *header, const void *payload,
                    size_t bytes);
    /* Unless it is `done`, the data has to come in another way. */
    void (*pulled)(void *token, bool done);
    /* A packet was given to the network. */
    void (*sent)(const struct header *header, size_t bytes);
    /* There is something to poll, though no descriptor says so. */
    void (*stirred)(void);
};

struct transport_limits {
    size_t payload;
    size_t eager; /* of messages that are sent before their receive is known to be posted */
    /* Longer data is cut into several packets, so that both ends can copy at once. */
    size_t fragment_least;
    bool offloads; /* an adapter does the pulling, which then costs no CPU a copy */
};

enum pull_result {
    PULL_DONE,
    PULL_STARTED, /* the event `pulled` follows */
    PULL_REFUSED,
    PULL_BUSY /* only from `access`: try again after polling */
};

struct transport {
    const char *name;
    const char *address; /* by which processes of other jobs reach it; NULL if they cannot */
    const struct transport_events *events;
    struct transport_limits limits;
    /* The transport's work is done by this machine's CPUs, which spinning would take from it. */
    bool dislikes_spinning;
    /* Optional, for such a transport. While it returns false, a waiter yields instead of sleeping.
     */
    bool (*moves_bulk)(const struct transport *transport);

    /* Room for one packet's payload, or NULL if the transport is not ready for it. Connects on
     * first use. `commit` must come next. */
    void *(*reserve)(struct transport *transport, struct route *to, size_t bytes);
    void (*commit)(struct transport *transport, struct route *to, const struct header *header,
                   size_t bytes);
    /* Optional: a better memcpy into the reserved room, for the packets of a message of at least
     * COPY_IN_LEAST bytes. */
    void (*copy_in)(struct route *to, void *payload, const void *from, size_t bytes);
    /* Optional: whether each of those packets now has a high fixed cost. */
    bool (*wants_long_packets)(const struct route *to);
    /* Optional: whether all committed packets will arrive without any more polling here. */
    bool (*flushed)(struct route *to);
    /* Returns whether anything happened. */
    bool (*poll)(struct transport *transport);

    /* Optional, each by itself. `arm` fills in descriptors that become readable when there is
     * something to poll. The caller polls again before it sleeps, and afterwards passes them to
     * `disarm`. */
    void (*arm)(struct transport *transport, struct pollfd descriptors[TRANSPORT_DESCRIPTORS]);
    void (*disarm)(struct transport *transport,
                   const struct pollfd descriptors[TRANSPORT_DESCRIPTORS]);

    /* Optional: large messages without copies. `expose` returns NULL, or what to give `conceal`. */
    void *(*expose)(struct transport *transport, struct route *to, const void *base, size_t bytes,
                    struct remote_memory *name);
    void (*conceal)(void *exposure);
    enum pull_result (*pull)(struct transport *transport, struct route *from, void *to,
                             struct remote_memory memory, size_t bytes, void *token);

    /* Optional, both or neither: windows. `share` is as `expose`, but lets any process read and
     * write, and is meant to last. `access` is never PULL_DONE. */
    void *(*share)(struct transport *transport, void *base, size_t bytes,
                   struct remote_memory *name);
    enum pull_result (*access)(struct transport *transport, struct route *to,
                               const struct remote_access *access);

    /* For those with an address: gives back what is held for a process that has ended. Never called
     * from `poll`. */
    void (*forget)(struct transport *transport, struct route *route);
    /* Frees the transport and its links. Whatever is still on its way is lost. */
    void (*close)(struct transport *transport);
};
