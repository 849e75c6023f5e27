#include "agent/judgement/plan/cores.h"

#include "agent/shared/base/map.h"
#include "agent/shared/base/text.h"

enum {
    LOCAL_DISTANCE = 10,
    REMOTE_DISTANCE = 20,
    PAGE_KINDS = 3,
};

/* In rising order of claim. */
enum use {
    CORE_FREE,
    CORE_SHARED,
    CORE_OF_HOST,
    CORE_DEDICATED,
};

struct node_room {
    const struct host_numa_node *facts;
    enum use *uses; /* of each core */
    int64_t bytes[PAGE_KINDS];
};

struct core_ledger {
    const struct hardware *hardware;
    const char *adapter;
    struct node_room *nodes;
    size_t count;
    size_t adapter_node;
    size_t reserved;
    struct map core_of_cpu; /* the node's index in the upper half, and the core's below */
};

static const uint64_t page_sizes[PAGE_KINDS] = {0, HUGE_PAGE_BYTES, GIANT_PAGE_BYTES};

static size_t page_kind(uint64_t page_bytes)
{
    return page_bytes == GIANT_PAGE_BYTES ? 2 : page_bytes != 0;
}

static unsigned distance(const struct core_ledger *ledger, size_t from, size_t to)
{
    const struct strings *row = &ledger->nodes[from].facts->distances;

    if (to < row->count)
        return (unsigned)strtoul(row->items[to], NULL, 10);
    return from == to ? LOCAL_DISTANCE : REMOTE_DISTANCE;
}

/* Fills `order` with every node's index, by distance from one of them and then from the adapter. */
static void sort_nodes(const struct core_ledger *ledger, size_t from, size_t *order)
{
    AUTO_FREE uint64_t *ranks = xcalloc(ledger->count, sizeof *ranks);

    for (size_t node = 0; node < ledger->count; node++) {
        size_t at = node;

        ranks[node] = node == from ? 0
                                   : (uint64_t)distance(ledger, from, node) << 32 |
                                         distance(ledger, ledger->adapter_node, node);
        for (; at > 0 && ranks[order[at - 1]] > ranks[node]; at--)
            order[at] = order[at - 1];
        order[at] = node;
    }
}

static size_t node_of_device(const struct core_ledger *ledger, const char *address)
{
    const struct host_device *device = hardware_find_device(ledger->hardware, address);

    return device && device->node < ledger->count ? device->node : 0;
}

/* Ledger->count if the host has no such node. */
static size_t node_numbered(const struct core_ledger *ledger, unsigned number)
{
    size_t node = 0;

    while (node < ledger->count && ledger->nodes[node].facts->number != number)
        node++;
    return node;
}

static void reserve_cores(struct core_ledger *ledger, size_t wanted)
{
    AUTO_FREE size_t *order = xcalloc(ledger->count, sizeof *order);

    sort_nodes(ledger, ledger->adapter_node, order);
    for (size_t i = ledger->count; i-- > 0;) {
        struct node_room *node = &ledger->nodes[order[i]];

        for (size_t core = 0; core < node->facts->core_count && ledger->reserved < wanted; core++) {
            node->uses[core] = CORE_OF_HOST;
            ledger->reserved++;
        }
    }
}

struct core_ledger *core_ledger_open(const struct hardware *hardware, const char *adapter,
                                     size_t reserved)
{
    struct core_ledger *ledger = xcalloc(1, sizeof *ledger);

    *ledger = (struct core_ledger){.hardware = hardware,
                                   .adapter = adapter,
                                   .nodes = xcalloc(hardware->node_count, sizeof *ledger->nodes),
                                   .count = hardware->node_count};
    for (size_t i = 0; i < ledger->count; i++) {
        struct node_room *node = &ledger->nodes[i];

        node->facts = &hardware->nodes[i];
        node->uses = xcalloc(node->facts->core_count, sizeof *node->uses);
        for (size_t kind = 0; kind < PAGE_KINDS; kind++)
            node->bytes[kind] = (int64_t)node_free_bytes(node->facts, page_sizes[kind]);
        for (size_t core = 0; core < node->facts->core_count; core++) {
            const struct strings *cpus = &node->facts->cores[core].cpus;

            for (size_t thread = 0; thread < cpus->count; thread++)
                map_put(&ledger->core_of_cpu, cpus->items[thread])->number = i << 32 | core;
        }
    }
    ledger->adapter_node = node_of_device(ledger, adapter);
    reserve_cores(ledger, reserved);
    return ledger;
}

void core_ledger_close(struct core_ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++)
        free(ledger->nodes[i].uses);
    free(ledger->nodes);
    map_clear(&ledger->core_of_cpu);
    free(ledger);
}

static enum use *use_of_cpu(const struct core_ledger *ledger, const char *cpu)
{
    const struct map_entry *place = map_find(&ledger->core_of_cpu, cpu);
    uint64_t both = place ? place->number : 0;

    return place ? &ledger->nodes[both >> 32].uses[both & UINT32_MAX] : NULL;
}

static void mark(struct core_ledger *ledger, const struct strings *cpus, enum use use)
{
    for (size_t i = 0; i < cpus->count; i++) {
        enum use *now = use_of_cpu(ledger, cpus->items[i]);

        /* The host's cores stay its own while guests share them. */
        if (now && (*now == CORE_FREE || use == CORE_DEDICATED))
            *now = use;
    }
}

static void count_memory(struct core_ledger *ledger, const struct guest_spec *guest, int sign)
{
    const struct placement_spec *placement = &guest->equipment.placement;

    for (size_t i = 0; !placement->loose_memory && i < placement->cell_count; i++) {
        size_t node = node_numbered(ledger, placement->cells[i].node);

        if (node < ledger->count)
            ledger->nodes[node].bytes[page_kind(guest->equipment.page_bytes)] +=
                sign * (int64_t)placement->cells[i].memory_bytes;
    }
}

void core_ledger_hold(struct core_ledger *ledger, const struct guest_spec *guest, bool running)
{
    const struct placement_spec *placement = &guest->equipment.placement;

    mark(ledger, &placement->host_cpus, CORE_OF_HOST);
    mark(ledger, &placement->shared_cpus, CORE_SHARED);
    for (size_t i = 0; i < placement->cell_count; i++)
        mark(ledger, &placement->cells[i].cpus, CORE_DEDICATED);
    if (!running)
        count_memory(ledger, guest, -1);
}

void core_ledger_hold_foreign(struct core_ledger *ledger, const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->foreign_domain_count; i++)
        mark(ledger, &inventory->foreign_domains[i].pinned_cpus, CORE_DEDICATED);
}

void core_ledger_refund(struct core_ledger *ledger, const struct guest_spec *guest)
{
    count_memory(ledger, guest, 1);
}

bool core_ledger_knows(const struct core_ledger *ledger, const struct placement_spec *placement)
{
    for (size_t i = 0; ledger->count && i < placement->cell_count; i++) {
        const struct strings *cpus = &placement->cells[i].cpus;

        for (size_t j = 0; j < cpus->count; j++) {
            if (!use_of_cpu(ledger, cpus->items[j]))
                return false;
        }
    }
    return true;
}

/* What a guest asks for. Its memory is shared out in grains, none of which lies on two nodes. */
struct demand {
    size_t cores, threads;
    uint64_t grain, grains;
    size_t page_kind;
    bool ignores_memory;
};

static bool can_take(const struct node_room *node, size_t core, size_t threads)
{
    return node->uses[core] == CORE_FREE && node->facts->cores[core].cpus.count >= threads;
}

static size_t free_cores(const struct node_room *node, size_t threads)
{
    size_t count = 0;

    for (size_t core = 0; core < node->facts->core_count; core++)
        count += can_take(node, core, threads);
    return count;
}

/* How many of the guest's cores the node can take, each with its share of the memory. */
static size_t capacity(const struct node_room *node, const struct demand *demand)
{
    size_t cores = free_cores(node, demand->threads);
    int64_t bytes = node->bytes[demand->page_kind];
    uint64_t by_memory =
        (bytes > 0 ? (uint64_t)bytes : 0) / demand->grain * demand->cores / demand->grains;

    return demand->ignores_memory || cores < by_memory ? cores : by_memory;
}

/* Takes `parts` nodes in the order given, evenly or as full as they go. Returns the greatest
 * distance from the first, or 0 if they have no room. */
static unsigned spread(const struct core_ledger *ledger, const struct demand *demand,
                       const size_t *order, const size_t *room, size_t parts, bool evenly,
                       size_t *shares)
{
    size_t left = demand->cores, used = 0, each = demand->cores / parts;
    unsigned reach = 1;

    memset(shares, 0, ledger->count * sizeof *shares);
    for (size_t i = 0; i < ledger->count && left && used < parts; i++) {
        size_t node = order[i];
        size_t share = evenly              ? (room[node] >= each ? each : 0)
                       : room[node] < left ? room[node]
                                           : left;

        if (!share && i == 0)
            return 0;
        if (!share)
            continue;
        shares[node] = share;
        left -= share;
        used++;
        reach = distance(ledger, order[0], node) + 1;
    }
    return left ? 0 : reach;
}

/* Prefers fewer nodes, then nodes close to each other, an even split, and the adapter's side. */
static bool find_shares(const struct core_ledger *ledger, const struct demand *demand, size_t *best)
{
    AUTO_FREE size_t *room = xcalloc(4 * ledger->count, sizeof *room);
    size_t *seeds = room + ledger->count, *order = seeds + ledger->count;
    size_t *shares = order + ledger->count;
    unsigned least_reach = 0;

    for (size_t node = 0; node < ledger->count; node++)
        room[node] = capacity(&ledger->nodes[node], demand);
    sort_nodes(ledger, ledger->adapter_node, seeds);
    for (size_t parts = 1; !least_reach && parts <= ledger->count && parts <= demand->grains;
         parts++) {
        for (size_t turn = 0; turn < 2 * ledger->count; turn++) {
            sort_nodes(ledger, seeds[turn % ledger->count], order);
            unsigned reach =
                spread(ledger, demand, order, room, parts, turn < ledger->count, shares);

            if (parts == 1 && reach)
                reach = 1;
            if (reach && (!least_reach || reach < least_reach)) {
                least_reach = reach;
                memcpy(best, shares, ledger->count * sizeof *best);
            }
        }
    }
    return least_reach;
}

static void add_cpus(const struct core_ledger *ledger, enum use least, enum use most,
                     struct strings *cpus)
{
    for (const struct node_room *node = ledger->nodes; node < ledger->nodes + ledger->count;
         node++) {
        for (size_t core = 0; core < node->facts->core_count; core++) {
            if (node->uses[core] >= least && node->uses[core] <= most)
                strings_extend(cpus, strings_vector(&node->facts->cores[core].cpus));
        }
    }
}

size_t core_ledger_free_cpus(const struct core_ledger *ledger)
{
    AUTO_STRINGS struct strings cpus = {0};

    add_cpus(ledger, CORE_FREE, CORE_FREE, &cpus);
    return cpus.count;
}

static void fill_cell(const struct node_room *node, size_t cpus, size_t threads,
                      struct cell_spec *cell)
{
    cell->node = node->facts->number;
    for (size_t core = 0; cell->cpus.count < cpus; core++) {
        for (size_t i = 0; can_take(node, core, threads) && i < threads; i++)
            strings_add(&cell->cpus, node->facts->cores[core].cpus.items[i]);
    }
}

/* For one whose cells have their cores and memory. */
static void complete(const struct core_ledger *ledger, size_t threads, bool loose_memory,
                     struct placement_spec *placement)
{
    struct cell_spec *cells = placement->cells;

    for (size_t i = 0; i < placement->cell_count; i++) {
        for (size_t j = 0; j < placement->cell_count; j++)
            strings_addf(&cells[i].distances, "%u",
                         distance(ledger, node_numbered(ledger, cells[i].node),
                                  node_numbered(ledger, cells[j].node)));
    }
    placement->threads = (unsigned)threads;
    placement->loose_memory = loose_memory;
    placement->needs_topoext = threads > 1 && ledger->hardware->has_topoext;
    placement->vf_cell = core_ledger_cell_of(ledger, placement, ledger->adapter);
    add_cpus(ledger, CORE_OF_HOST, CORE_OF_HOST, &placement->host_cpus);
}

/* Returns false if a cell would have no memory. */
static bool fill_cells(const struct core_ledger *ledger, const struct demand *demand,
                       const size_t *shares, struct placement_spec *placement)
{
    uint64_t cores_so_far = 0, grains_so_far = 0;

    for (size_t node = 0; node < ledger->count; node++) {
        if (!shares[node])
            continue;
        struct cell_spec *cell = APPEND(placement->cells, placement->cell_count);
        uint64_t grains = demand->grains * (cores_so_far += shares[node]) / demand->cores;

        fill_cell(&ledger->nodes[node], shares[node] * demand->threads, demand->threads, cell);
        cell->memory_bytes = (grains - grains_so_far) * demand->grain;
        grains_so_far = grains;
        if (!cell->memory_bytes) {
            record_clear(&placement_spec_type, placement);
            return false;
        }
    }
    complete(ledger, demand->threads, demand->ignores_memory, placement);
    return true;
}

static size_t most_threads(const struct core_ledger *ledger)
{
    size_t most = 1;

    for (size_t i = 0; i < ledger->count; i++) {
        const struct host_numa_node *node = ledger->nodes[i].facts;

        for (size_t core = 0; core < node->core_count; core++)
            most = node->cores[core].cpus.count > most ? node->cores[core].cpus.count : most;
    }
    return most;
}

static bool choose_cores(const struct core_ledger *ledger, const struct guest_spec *guest,
                         bool ignores_memory, struct placement_spec *placement)
{
    uint64_t page_bytes = guest->equipment.page_bytes;
    struct demand demand = {.grain = page_bytes ? page_bytes : UINT64_C(1) << 20,
                            .page_kind = page_kind(page_bytes),
                            .ignores_memory = ignores_memory};
    AUTO_FREE size_t *shares = xcalloc(ledger->count, sizeof *shares);

    /* Cells that end on a huge page's edge can be backed by transparent ones. */
    if (!page_bytes && guest->memory_bytes % HUGE_PAGE_BYTES == 0)
        demand.grain = HUGE_PAGE_BYTES;
    demand.grains = guest->memory_bytes / demand.grain;
    /* All of a guest's cores have the same number of threads. */
    for (demand.threads = guest->equipment.without_smt ? 1 : most_threads(ledger);
         demand.threads > 0 && demand.grains > 0; demand.threads--) {
        demand.cores = guest->cpus / demand.threads;
        if (guest->cpus % demand.threads == 0 && find_shares(ledger, &demand, shares) &&
            fill_cells(ledger, &demand, shares, placement))
            return true;
    }
    return false;
}

static bool has_huge_pages(const struct core_ledger *ledger, const struct guest_spec *guest)
{
    int64_t total = 0;

    for (size_t i = 0; i < ledger->count; i++)
        total += ledger->nodes[i].bytes[page_kind(guest->equipment.page_bytes)];
    return total >= (int64_t)guest->memory_bytes;
}

/* The host's cores are shared only if no other is left; a host of one core keeps none. */
static void share_cpus(const struct core_ledger *ledger, struct placement_spec *placement)
{
    for (enum use most = CORE_SHARED; !placement->shared_cpus.count && most <= CORE_DEDICATED;
         most++)
        add_cpus(ledger, CORE_FREE, most, &placement->shared_cpus);
}

enum shortage core_ledger_choose(const struct core_ledger *ledger, const struct guest_spec *guest,
                                 bool may_share, struct placement_spec *placement)
{
    bool huge = guest->equipment.page_bytes;

    if (huge && !has_huge_pages(ledger, guest))
        return SHORT_OF_HUGE_PAGES;
    if (!ledger->count || choose_cores(ledger, guest, false, placement))
        return SHORT_OF_NOTHING;
    bool has_cores = choose_cores(ledger, guest, true, placement);

    if (has_cores && !huge)
        return SHORT_OF_NOTHING;
    record_clear(&placement_spec_type, placement);
    if (may_share)
        share_cpus(ledger, placement);
    return may_share ? SHORT_OF_NOTHING : has_cores ? SHORT_OF_HUGE_PAGES : SHORT_OF_CORES;
}

/* Of the cells that have no cores yet, the one that is to have most. */
static size_t largest_empty_cell(const struct placement_spec *placement, const size_t *cpus)
{
    size_t largest = placement->cell_count;

    for (size_t i = 0; i < placement->cell_count; i++) {
        if (!placement->cells[i].cpus.count &&
            (largest == placement->cell_count || cpus[i] > cpus[largest]))
            largest = i;
    }
    return largest;
}

/* Gives each former cell a node of its own: the largest first, since a smaller one fits wherever
 * that does. A guest that had no cells saw one node of plain cores. */
static bool copy_cells(const struct core_ledger *ledger, const struct guest_spec *guest,
                       const struct placement_spec *before, bool loose_memory,
                       struct placement_spec *placement)
{
    size_t count = before->cell_count ? before->cell_count : 1;
    size_t threads = before->threads ? before->threads : 1;
    size_t kind = page_kind(guest->equipment.page_bytes);
    AUTO_FREE size_t *cpus = xcalloc(count, sizeof *cpus);
    AUTO_FREE size_t *order = xcalloc(ledger->count, sizeof *order);
    AUTO_FREE bool *is_used = xcalloc(ledger->count, sizeof *is_used);

    sort_nodes(ledger, ledger->adapter_node, order);
    for (size_t i = 0; i < count; i++) {
        cpus[i] = before->cell_count ? before->cells[i].cpus.count : guest->cpus;
        APPEND(placement->cells, placement->cell_count)->memory_bytes =
            before->cell_count ? before->cells[i].memory_bytes : guest->memory_bytes;
    }
    for (size_t turn = 0; turn < count; turn++) {
        size_t next = largest_empty_cell(placement, cpus);
        struct cell_spec *cell = &placement->cells[next];

        for (size_t i = 0; i < ledger->count && !cell->cpus.count; i++) {
            const struct node_room *node = &ledger->nodes[order[i]];

            if (is_used[i] || free_cores(node, threads) * threads < cpus[next] ||
                (!loose_memory && node->bytes[kind] < (int64_t)cell->memory_bytes))
                continue;
            is_used[i] = true;
            fill_cell(node, cpus[next], threads, cell);
        }
        if (!cell->cpus.count) {
            record_clear(&placement_spec_type, placement);
            return false;
        }
    }
    complete(ledger, threads, loose_memory, placement);
    return true;
}

void core_ledger_imitate(const struct core_ledger *ledger, const struct guest_spec *guest,
                         const struct placement_spec *before, bool may_share,
                         struct placement_spec *placement)
{
    struct placement_spec alike = {0};

    if (!copy_cells(ledger, guest, before, false, &alike) &&
        (guest->equipment.page_bytes || !copy_cells(ledger, guest, before, true, &alike))) {
        if (!may_share || before->cell_count)
            return;
        share_cpus(ledger, &alike);
    }
    record_clear(&placement_spec_type, placement);
    *placement = alike;
}

unsigned core_ledger_cell_of(const struct core_ledger *ledger,
                             const struct placement_spec *placement, const char *device)
{
    size_t from = node_of_device(ledger, device);
    unsigned nearest = 0, least = UINT32_MAX;

    for (unsigned i = 0; i < placement->cell_count; i++) {
        size_t node = node_numbered(ledger, placement->cells[i].node);

        if (node < ledger->count && distance(ledger, from, node) < least) {
            least = distance(ledger, from, node);
            nearest = i;
        }
    }
    return nearest;
}

void core_ledger_explain(const struct core_ledger *ledger, uint64_t page_bytes,
                         struct finding *finding)
{
    for (const struct node_room *node = ledger->nodes; node < ledger->nodes + ledger->count;
         node++) {
        int64_t bytes = node->bytes[page_kind(page_bytes)];

        finding_evidence(finding, "node %u: %zu of %zu cores and %s%s are free",
                         node->facts->number, free_cores(node, 1), node->facts->core_count,
                         size_text(bytes > 0 ? (uint64_t)bytes : 0).text,
                         page_bytes ? " of such pages" : "");
    }
    if (!page_bytes)
        finding_evidence(finding, "the host keeps %zu, and a core has up to %zu threads",
                         ledger->reserved, most_threads(ledger));
}
