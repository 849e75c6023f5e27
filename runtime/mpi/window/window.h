/* One-sided operations. A window that the library allocated for ranks of one node is direct: they
 * reach each other's memory, and its locks, with loads and stores. Any other window is served by
 * its owner's progress engine, from packets, except for the puts and gets that an adapter does. */
#pragma once

#include "runtime/mpi/collective/new_comm.h"
#include "runtime/mpi/object/info.h"

#include <stdatomic.h>

enum window_flavor {
    WINDOW_ALLOCATED,
    WINDOW_SHARED,
    WINDOW_GIVEN, /* over memory of the program */
    WINDOW_DYNAMIC
};

enum lock_state {
    LOCK_NONE,
    LOCK_DEFERRED, /* until the first access, so that MPI_Win_lock_all connects to nobody */
    LOCK_ASKED,
    LOCK_HELD,
    LOCK_ASSUMED /* MPI_MODE_NOCHECK */
};

/* Of a rank in the group of MPI_Win_start, which itself never waits. */
enum start_state {
    START_NONE,
    START_UNHEARD,
    START_LISTENING,
    START_POSTED
};

/* A rank's locks in a direct window. */
struct shared_locks {
    _Alignas(128) _Atomic uint64_t asked, released; /* of epochs; see lock.c */
    atomic_bool update;                             /* makes accumulations atomic */
};

/* Another rank's part of the window, as this rank sees it. */
struct target {
    ptrdiff_t size;
    int disp_unit;
    int id;        /* of its window */
    char *address; /* in a direct window */
    enum lock_state lock;
    bool exclusive;
    enum start_state start;
    bool unconfirmed;       /* was sent updates that get no answer */
    bool touched;           /* it is in the window's list of those */
    unsigned pending;       /* operations that await something */
    struct window_key *key; /* NULL until it is asked for */
};

struct window {
    struct object object;
    struct comm *comm; /* its own */
    void *base;
    ptrdiff_t size;
    int disp_unit;
    enum window_flavor flavor;
    struct info *hints;
    struct target *targets;
    /* So that an epoch costs only as much as the ranks that it involves. */
    int *touched; /* all ranks that are unconfirmed or pending, and perhaps more */
    size_t touched_count;
    int *started_ranks;          /* of MPI_Win_start, ending in -1 */
    int *ranks, known_processes; /* by the number of a process; NULL until a group is named */

    struct shared_locks *locks; /* the start of a direct window's memory, or NULL */
    size_t mapped_bytes;
    void *attachments;              /* a tree */
    struct window_sharing *sharing; /* NULL until another rank asks for the key */

    bool fenced, started, locked_all;
    int locked_count;
    struct request *exposure; /* from MPI_Win_post to MPI_Win_wait */
    unsigned transfer_count;

    int holders; /* of this rank's lock: the number of sharers, or -1 */
    struct lock_waiter *waiters, *last_waiter;
};

/* Tags on the window's communicator. */
enum {
    TAG_POSTED,
    TAG_COMPLETED,
    TAG_FIRST_TRANSFER
};

/* Collective. `base` matters only for WINDOW_GIVEN. */
int window_create(struct comm *comm, enum window_flavor flavor, void *base, ptrdiff_t size,
                  int disp_unit, const struct info *hints, struct window **made);
/* Collective. */
void window_free(struct window *window);
void window_take_hints(struct window *window, const struct info *given);

/* The memory of a dynamic window. window_detach returns false if `base` is not attached. */
void window_attach(struct window *window, const void *base, size_t bytes);
bool window_detach(struct window *window, const void *base);
void window_detach_all(struct window *window);
bool window_is_attached(const struct window *window, uintptr_t address);

/* Every access reads the target into `result`, combines `origin` into it, or both. */
struct access {
    int rank;
    enum operation op;
    struct span origin, result; /* empty where there is none */
    ptrdiff_t offset;           /* from the target's base, in bytes */
    size_t count, bytes;        /* the items there, and how much of them is accessed */
    struct datatype *type;
    bool atomic;
};

void window_update_atomically(struct window *window, char *base, const struct access *access);

/* Inline, so that each call keeps only its own branch. */
INLINE void window_access_directly(struct window *window, const struct access *access)
{
    char *base = window->targets[access->rank].address + access->offset;
    struct span target = span_of(base, access->count, access->type);

    if (access->atomic)
        window_update_atomically(window, base, access);
    else if (access->op == OP_REPLACE)
        span_copy(&target, &access->origin);
    else
        span_copy(&access->result, &target);
}

/* Returns a request that completes when the local buffers are free, or NULL if they are. */
struct request *window_access_remotely(struct window *window, const struct access *access);

static inline void window_touch(struct window *window, int rank)
{
    if (!window->targets[rank].touched)
        *APPEND(window->touched, window->touched_count) = rank;
    window->targets[rank].touched = true;
}

/* Has one hold for the caller, and one for the operation. The target is pending until both go. */
struct request *window_begin_operation(struct window *window, int rank);
/* These two put or get the bytes from that offset of the target on. The first sends a message and
 * never waits. The second returns NULL if no adapter can do it now. */
struct request *window_transfer(struct window *window, const struct access *access,
                                ptrdiff_t offset);
struct request *window_access_by_adapter(struct window *window, const struct access *access,
                                         ptrdiff_t offset);
/* NULL if there is none, or none yet. It asks the target if need be. */
const struct remote_memory *window_find_key(struct window *window, int rank);
void window_give_key(struct window *window, struct peer *peer, int token);
void window_drop_keys(struct window *window);

static inline struct peer *window_peer(const struct window *window, int rank)
{
    return peer_get(window->comm->local->members[rank]);
}

/* What an access does to one run of the target. Moves the two packed cursors, which may be NULL. */
void window_apply(char *base, const struct run *run, enum operation op, const char **in,
                  char **out);

packet_handler window_arrive;

/* RANK_NONE for a process that is not in the window. */
int window_rank_of(struct window *window, int process);

/* Epochs between groups of ranks. Each list of ranks ends in -1. With `assumed`, the program
 * promises that the other side is ready. */
void window_post(struct window *window, const int *origins, bool assumed);
/* Takes the list. */
void window_start(struct window *window, int *targets, bool assumed);
int window_complete(struct window *window);
/* Waits for the rank's window_post. */
void window_hear_post(struct window *window, int rank);

/* With `assumed`, the program promises that no other rank has a conflicting lock. */
void window_open_lock(struct window *window, int rank, bool exclusive, bool assumed);
void window_open_all_locks(struct window *window, bool assumed);
/* Takes a lock that was opened. */
void window_lock(struct window *window, int rank);
/* These three take a range that holds one rank, or all. */
void window_unlock(struct window *window, int first, int end);
void window_flush(struct window *window, int first, int end);
void window_flush_locally(struct window *window, int first, int end);

/* For an access whose data does not go as a message, which would count by itself. */
INLINE void window_profile(const struct window *window, const struct access *access)
{
    if (LIKELY(!profile_is_on))
        return;
    if (access->op != OP_NO_OP)
        profile_message(window->comm->local->members[access->rank], access->bytes);
    if (access->result.bytes)
        profile_fetch(window->comm->local->members[access->rank], access->bytes);
}

/* Returns as window_access_remotely does. */
INLINE struct request *window_access(struct window *window, const struct access *access)
{
    if (!access->bytes)
        return NULL;
    if (UNLIKELY(window->started))
        window_hear_post(window, access->rank);
    if (!window->locks)
        return window_access_remotely(window, access);
    window_profile(window, access);
    window_access_directly(window, access);
    return NULL;
}

enum control {
    CONTROL_LOCK_SHARED,
    CONTROL_LOCK_EXCLUSIVE,
    CONTROL_INSIST, /* on the shared lock that was asked for, ahead of all that wait */
    CONTROL_UNLOCK,
    CONTROL_CONFIRM,
    CONTROL_KEY,
    CONTROL_COUNT
};

/* The target is pending until it has done this. */
void window_ask_for(struct window *window, int rank, enum control control, void *answer,
                    size_t bytes);

static inline void window_ask(struct window *window, int rank, enum control control)
{
    window_ask_for(window, rank, control, NULL, 0);
}
