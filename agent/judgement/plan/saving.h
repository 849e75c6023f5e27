/* What it takes for a guest's memory to be saved, and to run again. */
#pragma once

#include "agent/judgement/plan/plan.h"

/* For a running guest. Returns false with a finding that ends in `otherwise`. */
bool guest_can_be_saved(const struct guest_record *guest, const char *otherwise,
                        struct findings *findings);

/* Whether a suspended guest's VFs and cores have gone to no other. */
bool site_place_is_free(const struct site *site, const struct site_host *host,
                        const struct guest_record *guest);

/* Whether a guest would see the same threads and NUMA nodes in both. */
bool placements_look_alike(const struct placement_spec *before, const struct placement_spec *after,
                           unsigned cpus);
/* Whether a guest that keeps its memory would see the same processors in that place. */
bool memory_fits_place(const struct site *site, const struct planned_guest *guest,
                       const struct site_host *host, const struct placement_spec *placement,
                       struct findings *findings);
