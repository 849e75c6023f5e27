/* How data gets from one core's cache into another's soonest, on this processor. */
#pragma once

#include "runtime/mpi/core/basics.h"

struct habits {
    /* Each is the longest payload of a packet for which that is done. */
    size_t watched;  /* the reader fetches its lines while it waits for the packet */
    size_t answered; /* the reader takes back the lines for a like answer at once */
    size_t demoted;  /* the sender pushes its lines out to the cache that both share */
    /* Writing an answer over what was just read beats writing it past the caches. */
    bool answers_in_place;
    /* What the time of a store past the caches counts for, in quarters, in a short and a long copy.
     */
    unsigned short_bypass_weight, long_bypass_weight;
    bool copies_by_vectors; /* AVX2 fills a ring sooner than the C library's "rep movsb" */
};

struct habits habits_of_processor(void);

static inline void demote_line(const void *address UNUSED)
{
#ifdef __x86_64__
    __asm__ volatile("cldemote %0" : : "m"(*(const char *)address));
#endif
}
