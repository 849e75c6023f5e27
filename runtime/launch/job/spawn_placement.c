#include "runtime/launch/job/spawn_placement.h"

/* `loads` has an entry for each host. NULL if all are at their limits. */
static struct map_entry *best_host(const struct slot_list *hosts, struct map_entry *const *loads)
{
    struct map_entry *best = NULL;
    double least = 0;

    for (size_t i = 0; i < hosts->count; i++) {
        const struct slot_entry *host = &hosts->entries[i];
        uint64_t ranks = loads[i]->number;
        double share = (double)ranks / (host->slots ? host->slots : 1);

        if (host->most && ranks >= host->most)
            continue;
        if (ranks < host->slots)
            return loads[i];
        if (!best || share < least) {
            best = loads[i];
            least = share;
        }
    }
    return best;
}

bool spawn_place(const struct slot_list *hosts, unsigned ranks, struct map *load,
                 struct strings *host_of_rank)
{
    AUTO_FREE struct map_entry **loads = xcalloc(hosts->count, sizeof *loads);
    AUTO_SLOTS struct slot_list merged = {0};

    for (const struct slot_entry *host = hosts->entries; host < hosts->entries + hosts->count;
         host++)
        *APPEND(merged.entries, merged.count) = (struct slot_entry){
            .name = xstrdup(host->name), .slots = host->slots, .most = host->most};
    slots_merge(&merged);
    for (size_t i = 0; i < merged.count; i++)
        loads[i] = map_put(load, merged.entries[i].name);
    for (; ranks > 0; ranks--) {
        struct map_entry *host = best_host(&merged, loads);

        if (!host)
            return false;
        strings_add(host_of_rank, host->key);
        host->number++;
    }
    return true;
}
