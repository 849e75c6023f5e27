#include "runtime/launch/job/placement.h"

#include "agent/shared/base/map.h"

/* The slots of each entry, and whether anything asks for them. Naming a host twice does. */
static bool count_slots(const struct slot_list *hosts, struct placement_policy policy,
                        unsigned *slots)
{
    AUTO_MAP struct map seen = {0};
    bool stated = policy.per_node > 0 || policy.by_line;

    for (size_t i = 0; i < hosts->count; i++) {
        const struct slot_entry *entry = &hosts->entries[i];
        bool repeated = map_put(&seen, entry->name)->number++ > 0;

        stated |= repeated || entry->slots > 0;
        if (policy.per_node)
            slots[i] = repeated ? 0 : policy.per_node;
        else
            slots[i] = entry->slots && !policy.by_line ? entry->slots : 1;
    }
    return stated;
}

bool placement_has_slots(const struct slot_list *hosts, struct placement_policy policy)
{
    AUTO_FREE unsigned *slots = xcalloc(hosts->count, sizeof *slots);

    return count_slots(hosts, policy, slots);
}

size_t placement_default_size(const struct slot_list *hosts, struct placement_policy policy)
{
    AUTO_FREE unsigned *slots = xcalloc(hosts->count, sizeof *slots);
    size_t size = 0;

    count_slots(hosts, policy, slots);
    for (size_t i = 0; i < hosts->count; i++)
        size += slots[i];
    return size;
}

/* Gives out the hosts' shares, and returns the next rank. The shares are used up. */
static size_t hand_out(const struct slot_list *hosts, unsigned *shares, bool in_turn, size_t rank,
                       size_t ranks, unsigned *entry_of_rank)
{
    for (size_t before = SIZE_MAX; rank != before;) {
        before = rank;
        for (size_t i = 0; i < hosts->count; i++) {
            unsigned turn = hosts->entries[i].turn ? hosts->entries[i].turn : 1;
            unsigned take = in_turn && shares[i] > turn ? turn : shares[i];

            for (shares[i] -= take; take > 0 && rank < ranks; take--)
                entry_of_rank[rank++] = (unsigned)i;
        }
    }
    return rank;
}

bool placement_choose(const struct slot_list *hosts, struct placement_policy policy, size_t ranks,
                      unsigned *entry_of_rank)
{
    AUTO_FREE unsigned *slots = xcalloc(hosts->count, sizeof *slots);
    AUTO_FREE unsigned *shares = xcalloc(hosts->count, sizeof *shares);
    AUTO_FREE unsigned *given = xcalloc(hosts->count, sizeof *given);
    bool stated = count_slots(hosts, policy, slots);

    for (size_t i = 0; !stated && i < hosts->count; i++)
        slots[i] = (unsigned)(ranks / hosts->count + (i < ranks % hosts->count));
    for (size_t rank = 0; rank < ranks;) {
        for (size_t i = 0; i < hosts->count; i++) {
            unsigned most = hosts->entries[i].most;

            shares[i] = most && most - given[i] < slots[i] ? most - given[i] : slots[i];
        }
        size_t next = hand_out(hosts, shares, policy.by_node, rank, ranks, entry_of_rank);

        if (next == rank || (next < ranks && policy.keeps_to_slots))
            return false;
        for (; rank < next; rank++)
            given[entry_of_rank[rank]]++;
    }
    if (policy.numbering != NUMBER_AS_MAPPED)
        hand_out(hosts, given, policy.numbering == NUMBER_BY_NODE, 0, ranks, entry_of_rank);
    return true;
}
