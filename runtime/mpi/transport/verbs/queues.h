/* The state of connections, which three files share. connection.c makes and recovers their queues,
 * posting.c fills the send queues, and polling.c takes the completions. */
#pragma once

#include "runtime/mpi/transport/verbs/connection.h"

enum {
    /* The other receives are for notices, and for those that wait to be posted again together. */
    WINDOW = 96,
    LINE_BYTES = 64 /* packets begin at cache lines, and a ring's last one takes the notices */
};

/* The low half of the immediate data is a packet's size, or one of these. */
enum {
    NOTICE_CREDIT,
    NOTICE_END
};

/* What an entry of the send queue holds until it, or a later one, completes. */
struct entry {
    char *buffer;
    size_t bytes; /* of the oldest stripe */
};

/* The packets in the window, laid out as in the other end's ring. */
struct copies {
    struct {
        uint32_t offset, bytes;
    } places[RECEIVE_QUEUE_DEPTH];
    char ring[];
};

/* A place in a ring, as both ends reckon it. */
struct cursor {
    uint32_t offset, ring_bytes;
    uint32_t travelled; /* with the ends that were skipped; it wraps */
    uint32_t packets;
};

struct connection {
    struct connections *pool;
    void *link; /* NULL while the slot is free */
    /* Begins each request's id. A driver may still complete those of the slot's last use. */
    uint32_t identity;
    /* Random, or a late packet for an earlier queue pair of the same number could be taken. */
    uint32_t first_sequence;
    struct ibv_qp *pair;
    struct ibv_qp_ex *extended;
    bool started, finishing, finished;

    uint32_t posted, signalled, retired; /* entries of the send queue */
    uint32_t depth;                      /* 0 once it has failed */
    unsigned buffers, unsignalled_buffers, moves;
    struct stripe *stripes, *waiting, *last_stripe; /* from `waiting` on, not all is posted */

    struct copies *copies; /* NULL unless it is recoverable */
    struct connection_end other;
    struct cursor sent;
    uint32_t credited, credited_bytes;

    struct ibv_mr *ring;
    struct cursor taken, freed, announced;
    unsigned unposted; /* receives */

    struct entry entries[SEND_QUEUE_DEPTH];
    uint32_t travelled_after[RECEIVE_QUEUE_DEPTH]; /* each packet in the window */
};

struct connections {
    struct device *device;
    const struct connection_events *events;
    void *owner;
    struct ibv_cq *completions;
    struct ibv_cq_ex *extended; /* the same queue, or NULL */
    bool armed;                 /* an event is asked for, or waits in the channel */
    struct connection *slots;
    size_t count, most, ring_bytes;

    struct ibv_mr *region; /* of the buffers for packets that are too long to go inline */
    char *free_buffers[SEND_BUFFERS_MOST];
    size_t buffer_count, free_count;
    struct connection *hoarder; /* the one that may hold many without asking for a completion */
    _Alignas(8) char inline_packet[INLINE_MOST];
};

/* A request's id is its connection's identity, this bit, and for a send its count. */
static const uint32_t receive_bit = 1U << 31, slot_mask = 0xffff;

INLINE uint64_t request_id(const struct connection *connection, uint32_t low)
{
    return (uint64_t)connection->identity << 32 | low;
}

/* A packet is never split at the ring's end. Returns where it begins. */
INLINE uint32_t advance(struct cursor *cursor, size_t packet_bytes)
{
    uint32_t bytes = (uint32_t)round_up(packet_bytes, LINE_BYTES);

    if (bytes > cursor->ring_bytes - cursor->offset) {
        cursor->travelled += cursor->ring_bytes - cursor->offset;
        cursor->offset = 0;
    }
    cursor->offset += bytes;
    cursor->travelled += bytes;
    cursor->packets++;
    return cursor->offset - bytes;
}

/* Both limits are below what a sender has used when it has to wait, so it always hears. */
INLINE bool is_worth_telling(const struct cursor *now, const struct cursor *told)
{
    return now->packets - told->packets >= WINDOW / 2 ||
           now->travelled - told->travelled >= now->ring_bytes / 8 * 3;
}

INLINE struct entry retire_entry(struct connection *connection)
{
    struct entry entry = connection->entries[connection->retired++ % SEND_QUEUE_DEPTH];

    if (entry.buffer) {
        connection->pool->free_buffers[connection->pool->free_count++] = entry.buffer;
        connection->buffers--;
    }
    return entry;
}

/* Nothing more can be posted, and the owner is told once. */
void connection_fail(struct connection *connection, const char *reason);
/* Posts whatever waited for room in the send queue. A full one always has a completion to come. */
void connection_catch_up(struct connection *connection);
/* For a new connection. Returns 0 or an errno. */
int connection_post_all_receives(struct connection *connection);
