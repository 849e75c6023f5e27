/* Shares out one host's cores and the memory of its NUMA nodes. */
#pragma once

#include "agent/data/cluster/inventory.h"

struct core_ledger;

/* The host keeps `reserved` cores, as far from the adapter as can be. Borrows the hardware. */
struct core_ledger *core_ledger_open(const struct hardware *hardware, const char *adapter,
                                     size_t reserved);
void core_ledger_close(struct core_ledger *ledger);

/* Enters a guest that keeps its place. A running one's memory is missing from the facts already. */
void core_ledger_hold(struct core_ledger *ledger, const struct guest_spec *guest, bool running);
/* Enters the cores to which other people's domains are pinned, whether or not they run. */
void core_ledger_hold_foreign(struct core_ledger *ledger, const struct inventory *inventory);
/* Enters the memory that a running guest will give back. */
void core_ledger_refund(struct core_ledger *ledger, const struct guest_spec *guest);

size_t core_ledger_free_cpus(const struct core_ledger *ledger);
/* False if the host has lost a CPU that the placement names. */
bool core_ledger_knows(const struct core_ledger *ledger, const struct placement_spec *placement);

enum shortage {
    SHORT_OF_NOTHING,
    SHORT_OF_CORES,
    SHORT_OF_HUGE_PAGES,
};

/* Fills an empty placement with whole cores on as few nodes, as near the adapter, as there is room.
 * Failing that, with `may_share`, it gives the CPUs that nothing has to itself. Takes nothing. */
enum shortage core_ledger_choose(const struct core_ledger *ledger, const struct guest_spec *guest,
                                 bool may_share, struct placement_spec *placement);

/* Replaces a placement with one that looks to the guest as `before` did, if there is room for that.
 */
void core_ledger_imitate(const struct core_ledger *ledger, const struct guest_spec *guest,
                         const struct placement_spec *before, bool may_share,
                         struct placement_spec *placement);
/* The cell that is nearest to a device. */
unsigned core_ledger_cell_of(const struct core_ledger *ledger,
                             const struct placement_spec *placement, const char *device);

/* Adds what each node has left, as evidence. */
void core_ledger_explain(const struct core_ledger *ledger, uint64_t page_bytes,
                         struct finding *finding);
