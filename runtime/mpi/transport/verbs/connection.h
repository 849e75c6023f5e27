/* Reliable queue pairs, of which a rank has a fixed number.
 *
 * A packet is an RDMA write into a ring at the receiver. Its immediate data gives its length, and
 * says how many packets its sender has taken from its own ring. A sender never has more packets on
 * their way than there are receives for, so no adapter has to stall it. Receives need no buffers,
 * and so no shared queue. Large messages and windows' data move between the programs' buffers.
 *
 * A connection that may be recovered keeps a copy of each packet until the other end has said that
 * it took it. An adapter's acknowledgement would not do, since a reset can lose the completion. */
#pragma once

#include "runtime/mpi/transport/verbs/budget.h"
#include "runtime/mpi/transport/verbs/registration.h"

struct connections;
struct connection;

/* What the other rank needs to join a connection. */
struct connection_end {
    uint64_t ring;
    uint32_t ring_bytes, ring_key, queue_pair, first_sequence;
};

/* The part of a transfer that one connection reads or writes. */
struct stripe {
    struct transfer *transfer;
    struct registration *registration; /* of `local`; NULL to go through the pool's buffers */
    char *local;
    uint64_t remote;
    size_t bytes;
    uint32_t key;
    bool writes;

    struct stripe *next; /* this and the rest are the connection's */
    size_t posted, finished;
};

/* They are called from connections_poll, `failed` also when a post is refused, and `moved` also
 * when a connection is halted. */
struct connection_events {
    /* There are completions. Whatever else must come before them can be done now. */
    void (*stirring)(void *owner);
    void (*arrived)(void *link, const struct header *header, size_t payload_bytes);
    void (*moved)(struct stripe *stripe, bool done);
    /* The other end has sent its last, and has no stripes left. */
    void (*ended)(void *link);
    void (*failed)(void *link, const char *reason);
};

struct connections *connections_open(struct device *device, const struct budget *budget,
                                     const struct connection_events *events, void *owner);
/* After each connection has been destroyed. */
void connections_close(struct connections *pool);
bool connections_poll(struct connections *pool);
/* Returns a descriptor that becomes readable at the next completion. */
int connections_arm(struct connections *pool);
/* Once it is readable. */
void connections_take_event(struct connections *pool);

/* NULL if the budget or the adapter has no room. */
struct connection *connection_create(struct connections *pool, void *link);
void connection_destroy(struct connection *connection);
struct connection_end connection_end(const struct connection *connection);
/* Returns 0 or an errno. */
int connection_join(struct connection *connection, const struct verbs_address *address,
                    const struct connection_end *other, bool recoverable);
/* The other end has joined too, so stripes can move and packets may be sent. */
void connection_start(struct connection *connection);

/* Room for a packet with that much payload, or NULL. connection_commit must come next. */
struct header *connection_reserve(struct connection *connection, size_t bytes);
void connection_commit(struct connection *connection, const struct header *header, size_t bytes);

/* Whether a stripe without a registration, of at most PAYLOAD_LIMIT bytes, can be taken now. */
bool connection_can_stage(const struct connection *connection, size_t bytes, bool writes);
void connection_move(struct connection *connection, struct stripe *stripe);

/* No more packets or stripes will be given. The other end is told when the stripes are done. */
void connection_finish(struct connection *connection);

/* Stops at once, and gives up its stripes. Returns how many packets it has ever taken. It must not
 * be called from an event other than `stirring`. */
uint32_t connection_halt(struct connection *connection);
/* After the halt of a recoverable one, hands over the packets that the other end did not take. */
void connection_recover(const struct connection *connection, uint32_t taken,
                        void (*resend)(void *link, const void *packet, size_t bytes));
