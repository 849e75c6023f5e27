/* The kernel copies a message straight between two address spaces, unless its ptrace policy
 * forbids. That needs nothing of the sender, but a sender that is waiting copies half. */
#pragma once

#include "runtime/mpi/transport/shm/layout.h"

/* Whether that beats a ring depends on the processor, and on whose cache has the data. So each copy
 * is timed, and after a few slow ones the ring gets more and more turns. */
struct verdict {
    unsigned slow_copies; /* in a row */
    unsigned ring_turns, ring_turns_left;
};

/* What a receiver knows of one sender. Starts zeroed. */
struct direct {
    bool is_refused;
    struct verdict cached, larger; /* on messages that fit a core's cache, and on the others */
};

/* Counts a turn of the ring if it returns false. */
bool direct_is_promising(struct direct *direct, size_t bytes);
/* `asker` is this rank's mailbox, or NULL if the sender is not to be asked for help. */
bool direct_copy(struct direct *direct, struct mailbox *sender, char *to, uint64_t from,
                 size_t bytes, const struct mailbox *asker);

static inline bool direct_is_asked(const struct mailbox *own)
{
    return atomic_load_explicit(&own->errand.state, memory_order_relaxed) == ERRAND_ASKED;
}

void direct_help(struct mailbox *own);
/* Under Yama, lets the launcher's descendants, and nobody else, copy from and to this process. */
void direct_admit_siblings(void);
