/* Which host each spawned rank runs on. Pure. */
#pragma once

#include "agent/shared/base/map.h"
#include "runtime/launch/job/slots.h"

/* Adds a name for each rank, and counts it in `load`, which has the ranks that run on each host.
 * Free slots are filled in order. Beyond those, a rank goes where the load for each slot is least.
 * Returns false if the hosts' limits leave no room for them all. */
bool spawn_place(const struct slot_list *hosts, unsigned ranks, struct map *load,
                 struct strings *host_of_rank);
