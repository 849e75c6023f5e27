/* The adapters' state, in a file that all processes map. One lock guards all of it. A process that
 * posts a request does the adapter's work itself, and reaches the other's memory with
 * process_vm_writev. */
#pragma once

#include "tests/adapter/model/profile.h"

#include <stdatomic.h>

#define FABRIC_FOLDER "/sys/class/adapter_model"
#define EXPORTED __attribute__((visibility("default")))

#define COUNTERS(X)                                                                                \
    X(requests)                                                                                    \
    X(completions)                                                                                 \
    X(datagrams)                                                                                   \
    X(dropped)       /* on request */                                                              \
    X(overflowed)    /* datagrams that found no receive */                                         \
    X(stalls)        /* receiver not ready */                                                      \
    X(bytes_written) /* without immediate data */                                                  \
    X(bytes_read)                                                                                  \
    X(registrations)                                                                               \
    X(ordered_registrations) /* without relaxed ordering */                                        \
    X(most_queue_pairs)      /* of one process, as are the next three */                           \
    X(most_locked_bytes)                                                                           \
    X(most_doorbell_pages)                                                                         \
    X(most_send_queue_bytes)                                                                       \
    X(most_path_mtu)

enum {
    DEVICE_LIMIT = 8,
    GID_COUNT = 4, /* on Ethernet: link-local and IPv4, each as RoCE v1 and v2 */
    PKEY_COUNT = 2,
    QUEUE_PAIR_SLOTS = 1 << 18,
    REGION_SLOTS = 1 << 20,
    PAGE_BYTES = 4096
};

/* An offset in the file, since each process maps it elsewhere. 0 is none. */
typedef uint64_t place;

struct port {
    char name[32];
    bool down, dead;
    bool cut;       /* it looks active, but nothing passes */
    bool unrouted;  /* its sends fail at once */
    unsigned stale; /* queries that still find it active, once a send has failed so */
    unsigned rail;  /* it reaches only the ports with the same */
    uint64_t bytes; /* that it has asked to move */
    enum ibv_mtu mtu;
    uint16_t lid, pkeys[PKEY_COUNT];
    union ibv_gid gids[GID_COUNT];
};

/* One ibv_open_device. */
struct user {
    place next;
    pid_t pid;
    unsigned port, events;
    unsigned queue_pairs, doorbell_pages;
};

struct ring {
    place items;
    uint32_t item_bytes, capacity;
    _Atomic uint64_t added, taken;
};

struct fabric {
    pthread_mutex_t lock;
    unsigned profile, port_count;
    struct port ports[DEVICE_LIMIT];

    unsigned queue_pair_quota, path_quota, doorbell_pages, delay_microseconds;
    double drop_share;
    bool old_kernel;
    unsigned short random[3];

#define X(name) uint64_t name;
    struct {
        COUNTERS(X)
    } counters;
#undef X
    uint64_t by_traffic_class[256], by_service_level[16];

    place users, unused, free_blocks[64];
    uint32_t last_name, last_queue_pair, last_key;
    place queue_pairs[QUEUE_PAIR_SLOTS], regions[REGION_SLOTS];
};

extern struct fabric *fabric;

/* Returns false if there is no model here. */
bool fabric_attach(void);
bool fabric_create(void);

struct fabric *fabric_lock(void);
void fabric_unlock(struct fabric **held);
/* Holds the lock to the end of the scope. */
#define LOCKED __attribute__((cleanup(fabric_unlock), unused)) struct fabric *held = fabric_lock()

static inline const struct profile *profile(void)
{
    return &profiles[fabric->profile];
}

static inline void *at(place where)
{
    return where ? (char *)fabric + where : NULL;
}

static inline place place_of(const void *object)
{
    return object ? (place)((const char *)object - (const char *)fabric) : 0;
}

static inline void note_most(uint64_t *most, uint64_t value)
{
    *most = value > *most ? value : *most;
}

/* Zeroed. */
void *block_new(size_t bytes);
void block_free(void *block, size_t bytes);

void ring_create(struct ring *ring, uint32_t capacity, size_t item_bytes);
void ring_destroy(struct ring *ring);

static inline void *ring_item(const struct ring *ring, uint64_t count)
{
    return at(ring->items + count % ring->capacity * ring->item_bytes);
}

/* A named pipe, through which any process can wake its owner. Returns the end to read. */
int mailbox_open(unsigned *name);
void mailbox_close(unsigned name, int descriptor);
void mailbox_post(unsigned name, const void *message, size_t bytes);

/* Gives back the quotas of processes that ended without closing. */
void users_sweep(void);
