/* What the ranks of a node keep in their shared memory, whose size is linear in their number.
 *
 * Each rank has a mailbox, and channels that it reads. A channel is a ring of cache lines that hold
 * headers and small payloads, and a ring of bytes for larger ones. Its pages exist only once it is
 * used. On a small node there is a channel for each sender. On a large one, those that send often
 * get the channels, and the others share one more: the inbox. */
#pragma once

#include "runtime/mpi/transport/transport.h"

#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    PAGE = 4096,
    LINE = 64,
    APART = 2 * LINE, /* CPUs fetch lines in pairs */
    CELL_COUNT = 256,
    CELL_PAYLOAD = 32,
    CHANNELS_MOST = 32
};

struct cell {
    atomic_uint sequence; /* 1 for the channel's first packet */
    uint16_t bytes;
    /* In an inbox, one more than the sender's node rank. Otherwise 1 after rewind_if_empty. */
    uint16_t note;
    struct header header;
    char payload[CELL_PAYLOAD];
};

_Static_assert(sizeof(struct cell) == LINE, "a small message is one cache line");

/* Positions in both rings of a channel. They only grow, and wrap around. */
struct positions {
    _Alignas(8) unsigned cells;
    unsigned bytes;
};

struct channel {
    _Alignas(APART) atomic_uint cells_read, bytes_read;
    atomic_bool wants_room;
    unsigned follows; /* the inbox must be read up to this cell first, to keep packets in order */
    _Alignas(APART) _Atomic struct positions reserved; /* in an inbox */
    _Alignas(APART) struct cell cells[CELL_COUNT];
    _Alignas(PAGE) char data[]; /* a copy of whole pages is faster if it straddles none */
};

enum errand_state {
    ERRAND_FREE,
    ERRAND_RESERVED,
    ERRAND_ASKED,
    ERRAND_TAKEN,
    ERRAND_DONE,
    ERRAND_DECLINED
};

/* A receiver asks a mailbox's owner to write part of a message straight into its buffer. */
struct errand {
    atomic_int state;
    pid_t pid;
    unsigned numa_node;
    uint64_t to, from, bytes;
};

struct mailbox {
    _Alignas(APART) atomic_bool sleeping;
    pid_t pid;
    struct sockaddr_un doorbell;
    socklen_t doorbell_length;
    _Alignas(APART) atomic_uint polls; /* stays in its owner's cache until somebody asks */
    _Alignas(APART) struct errand errand;
    _Alignas(APART) atomic_int channels_asked;
    atomic_int senders[CHANNELS_MOST + 1];    /* one more than the node rank of each channel's */
    _Alignas(APART) atomic_bool wants_room[]; /* in the inbox, by node rank */
};

struct layout {
    size_t ranks, channels;
    unsigned ring_bytes, inbox_ring_bytes; /* powers of two; the second is 0 without an inbox */
    struct transport_limits limits;
    /* The mailboxes come first, then the inboxes, and then each rank's channels. */
    size_t mailbox_bytes, inbox_bytes, channel_bytes, bytes;
};

/* It has fewer channels and smaller inboxes if it would take more than `budget` bytes, and may
 * still do so. */
struct layout layout_for(size_t ranks, size_t budget);

struct mailbox *layout_mailbox(const struct layout *layout, char *memory, int rank);
struct channel *layout_inbox(const struct layout *layout, char *memory, int rank);
struct channel *layout_channel(const struct layout *layout, char *memory, int rank, int slot);
