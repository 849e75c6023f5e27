/* Which node each rank runs on. Pure. */
#pragma once

#include "runtime/launch/job/slots.h"

/* How ranks are numbered once each host has its share. */
enum numbering {
    NUMBER_AS_MAPPED,
    NUMBER_IN_BLOCKS,
    NUMBER_BY_NODE,
};

struct placement_policy {
    unsigned per_node; /* 0 if not stated; overrides the hosts' slots */
    bool by_node;      /* deal ranks to the hosts in turn, rather than in blocks */
    enum numbering numbering;
    bool by_line; /* one rank for each entry, whatever its slots */

    /* The rest is for the layout, which applies it to the hosts first. */
    bool spans;      /* a host's turn is one rank for each of its objects */
    bool fills_cpus; /* a host without slots has one for each CPU */
    bool avoids_here, keeps_to_slots;
};

/* Whether ranks fill the hosts in order, rather than being spread evenly. */
bool placement_has_slots(const struct slot_list *hosts, struct placement_policy policy);
/* How many ranks the hosts stand for, when no number is given. */
size_t placement_default_size(const struct slot_list *hosts, struct placement_policy policy);

/* Gives each rank the index of its entry. With no slots stated, ranks are spread evenly. Otherwise
 * hosts are filled in order, and again from the first if ranks remain. Returns false if the hosts'
 * limits leave no room for them all. */
bool placement_choose(const struct slot_list *hosts, struct placement_policy policy, size_t ranks,
                      unsigned *entry_of_rank);
