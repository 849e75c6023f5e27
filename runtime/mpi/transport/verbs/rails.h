/* A rank's ports. Each is on a network of its own, so rail N of one rank reaches only rail N of
 * another. A set of rails is a number with a bit for each. */
#pragma once

#include "runtime/mpi/transport/transport.h"
#include "runtime/mpi/transport/verbs/device.h"

#include <stdatomic.h>

/* How to reach a rank. It is published through PMI, and sent with the first datagram to a peer. */
struct verbs_card {
    uint64_t secret;
    uint32_t count;
    struct verbs_address rails[RAIL_LIMIT];
};

struct rails {
    unsigned count, home; /* the one for this rank's packets, while it works */
    unsigned opened;      /* the others were unfit at the start */
    atomic_uint working;
    atomic_uint ruined; /* they will not come back */
    struct device devices[RAIL_LIMIT];
};

#define FOR_EACH_RAIL(rail, set)                                                                   \
    for (unsigned left_ = (set), rail; left_ && ((rail) = (unsigned)__builtin_ctz(left_), true);   \
         left_ &= left_ - 1) /* NOLINT */

/* Those that work, or may yet come back. */
static inline unsigned rails_alive(const struct rails *rails)
{
    return rails->opened & ~rails->ruined;
}

static inline bool rails_are_several(unsigned set)
{
    return set & (set - 1);
}

/* The first of a set that is not empty, going round from `start`. */
static inline unsigned rail_from(unsigned set, unsigned start)
{
    return (unsigned)__builtin_ctz(set >> start ? set >> start << start : set);
}

static inline size_t card_bytes(uint32_t rail_count)
{
    return offsetof(struct verbs_card, rails) + rail_count * sizeof(struct verbs_address);
}

/* Takes zeroed memory. False if there is no RDMA device and none is `required`. */
bool rails_open(struct rails *rails, bool required);
void rails_close(struct rails *rails);

/* Any thread may call these three. They tell the user of a change if the job can go on. */
void rail_went_down(const struct device *device);
void rail_came_back(const struct device *device);
/* Returns false if no other rail works, and then the caller ends the job. */
bool rail_abandon(const struct device *device, const char *reason);
