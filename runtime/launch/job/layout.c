#include "runtime/launch/job/layout.h"

#include "agent/data/protocol/membership.h"
#include "agent/shared/base/address.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/map.h"
#include "agent/shared/base/text.h"
#include "agent/shared/rdma/release.h"
#include "runtime/launch/common/wire.h"
#include "runtime/launch/job/allocation.h"
#include "runtime/launch/job/census.h"

#include <sys/utsname.h>

struct builder {
    struct layout *layout;
    struct request *request;
    struct map index_of_name, index_in_target;
    bool uses_srun;
    bool defaults_to_here; /* nothing named hosts, except perhaps a rankfile */
};

static void builder_clear(struct builder *builder)
{
    map_clear(&builder->index_of_name);
    map_clear(&builder->index_in_target);
}

void layout_clear(struct layout *layout)
{
    free(layout->nodes);
    free(layout->node_of_rank);
    target_clear(&layout->target);
    slots_clear(&layout->default_hosts);
    slots_clear(&layout->hosts);
}

/* A batch system may give a name with its domain, where the machine has none, or the reverse. */
static bool is_this_machine(const char *name)
{
    struct utsname system;

    uname(&system);
    size_t length = strcspn(name, ".");

    return !node_destination(name) || text_equal(name, system.nodename) ||
           (length == strcspn(system.nodename, ".") &&
            strncmp(name, system.nodename, length) == 0 &&
            !system.nodename[length] != !name[length] && allocation_exists());
}

static struct layout_node node_named(const struct builder *builder, const char *name)
{
    const struct target *target = &builder->layout->target;
    const struct map_entry *guest = map_find(&builder->index_in_target, name);
    bool forks = builder->request->reach == REACH_FORK;

    if (guest && !forks)
        return (struct layout_node){.node = target->nodes[guest->number],
                                    .address =
                                        target->guests ? target->guests[guest->number].address : 0};
    /* Even here, a step of its own gives ranks the node's whole share of the allocation. */
    if (builder->uses_srun && node_destination(name))
        return (struct layout_node){.node.name = name, .by_slurm = true};
    return (struct layout_node){
        .node = {.name = name,
                 .destination = forks || is_this_machine(name) ? NULL : name,
                 .ssh_config = builder->request->target.ssh_config}};
}

static void put_rank(struct builder *builder, size_t rank, const char *name)
{
    struct layout *layout = builder->layout;

    if (!map_find(&builder->index_of_name, name)) {
        map_put(&builder->index_of_name, name)->number = layout->node_count;
        *APPEND(layout->nodes, layout->node_count) = node_named(builder, name);
        /* Between guests, ssh must outlast a move of either end. */
        layout->nodes[layout->node_count - 1].node.is_patient = release_is_possible();
    }
    layout->node_of_rank[rank] = (unsigned)map_find(&builder->index_of_name, name)->number;
    layout->nodes[layout->node_of_rank[rank]].ranks++;
}

static int use_cluster(struct layout *layout, const struct request *request,
                       struct findings *findings)
{
    struct slot_list *hosts = &layout->default_hosts;

    if (target_resolve(&request->target, &layout->target, findings) < 0)
        return -1;
    for (size_t i = 0; i < layout->target.count; i++)
        APPEND(hosts->entries, hosts->count)->name = xstrdup(layout->target.nodes[i].name);
    if (layout->target.description) {
        layout->pkey = layout->target.description->fabric.pkey;
        layout->marking = layout->target.description->fabric.marking;
    }
    return 0;
}

/* Inside a guest: all guests of its cluster, or those of --guests, by ssh as the same user. */
static int use_own_cluster(struct builder *builder, const struct membership *membership,
                           struct findings *findings)
{
    const char *chosen = builder->request->target.guests;
    struct layout *layout = builder->layout;
    struct target *target = &layout->target;
    AUTO_STRINGS struct strings names = {0};

    for (size_t i = 0; i < membership->peer_count; i++)
        strings_add(&names, membership->peers[i].name);
    AUTO_FREE char *all = strings_join(&names, ",");

    if (target_name_machines(chosen ? chosen : all, NULL, target, findings) < 0)
        return -1;
    target->guests = xcalloc(target->count, sizeof *target->guests);
    for (size_t i = 0, peer = 0; i < target->count; i++) {
        const char *name = target->nodes[i].name;

        for (size_t tried = 0; tried < names.count && !text_equal(names.items[peer], name); tried++)
            peer = (peer + 1) % names.count;
        if (names.count && text_equal(names.items[peer], name))
            target->guests[i].address = membership->peers[peer].address;
        if (is_this_machine(name))
            target->nodes[i].destination = NULL;
        APPEND(layout->default_hosts.entries, layout->default_hosts.count)->name = xstrdup(name);
    }
    layout->pkey = membership->pkey;
    layout->marking = membership->marking;
    return 0;
}

/* Guests that a batch system or a list of hosts names are on their cluster's fabric all the same.
 * Any other machine in the job may not reach that. */
static void recognise_guests(struct layout *layout)
{
    AUTO_RECORD(membership) membership = {0};
    AUTO_MAP struct map addresses = {0};

    if (!membership_load(&membership))
        return;
    for (size_t i = 0; i < membership.peer_count; i++)
        map_put(&addresses, membership.peers[i].name)->number = membership.peers[i].address;
    for (size_t i = 0; i < layout->node_count; i++) {
        const char *name = layout->nodes[i].node.name;

        if (map_find(&addresses, name))
            continue;
        if (!is_this_machine(name))
            return;
        map_put(&addresses, name)->number = membership.address;
    }
    for (struct layout_node *node = layout->nodes; node < layout->nodes + layout->node_count;
         node++)
        node->address = (uint32_t)map_find(&addresses, node->node.name)->number;
    layout->pkey = membership.pkey;
    layout->marking = membership.marking;
}

static bool may_use_allocation(const struct request *request)
{
    return !request->target.file && !request->target.guests &&
           !(request->target.ssh_config && allocation_is_slurms());
}

static int find_default_hosts(struct builder *builder, struct findings *findings)
{
    const struct request *request = builder->request;
    struct slot_list *hosts = &builder->layout->default_hosts;
    struct utsname system;

    if (may_use_allocation(request)) {
        AUTO_FREE char *complaint = allocation_read(hosts);

        if (complaint)
            finding_fix(findings_error(findings, FINDING_JOB_INVALID, NULL,
                                       "the batch system's allocation cannot be read: %s",
                                       complaint),
                        "name the nodes with --hosts");
        if (complaint || hosts->count > 0)
            return complaint ? -1 : 0;
    }
    AUTO_RECORD(membership) membership = {0};

    if (request->dialect != DIALECT_MPIEXEC && !request->target.file &&
        membership_load(&membership))
        return use_own_cluster(builder, &membership, findings);
    if (request->target.file || request->target.guests ||
        (request->dialect == DIALECT_RUN && file_exists(DESCRIPTION_DEFAULT_PATH)))
        return use_cluster(builder->layout, request, findings);
    builder->defaults_to_here = request->added_hosts.count == 0;
    uname(&system);
    APPEND(hosts->entries, hosts->count)->name = xstrdup(system.nodename);
    return 0;
}

static struct slot_list *hosts_of(const struct builder *builder, size_t app)
{
    struct app_request *apps = builder->request->apps;

    struct slot_list *hosts = &apps[apps[app].hosts.count > 0 ? app : apps[app].lender].hosts;

    return hosts->count > 0 ? hosts : &builder->layout->default_hosts;
}

static bool has_own_hosts(const struct request *request, size_t app)
{
    return app == 0 || request->apps[app].hosts.count > 0;
}

static void drop_this_machine(struct slot_list *hosts)
{
    size_t kept = 0;

    for (size_t i = 0; i < hosts->count; i++) {
        if (is_this_machine(hosts->entries[i].name))
            slot_entry_clear(&hosts->entries[i]);
        else
            hosts->entries[kept++] = hosts->entries[i];
    }
    hosts->count = kept;
}

static bool lacks_slots(const struct request *request, const struct slot_list *hosts)
{
    bool lacks = request->placement.fills_cpus && request->apps[0].ranks == 0 &&
                 !request->placement.per_node && !request->placement.by_line;
    AUTO_MAP struct map seen = {0};

    for (size_t i = 0; lacks && i < hosts->count; i++)
        lacks =
            hosts->entries[i].slots == 0 && map_put(&seen, hosts->entries[i].name)->number++ == 0;
    return lacks;
}

/* For placements that depend on what each host has. */
static int count_cpus(struct builder *builder, struct slot_list *hosts, struct findings *findings)
{
    const struct request *request = builder->request;
    const struct binding_policy *binding = &request->binding;
    AUTO_FREE struct layout_node *nodes = xcalloc(hosts->count, sizeof *nodes);
    AUTO_FREE struct cpu_census *censuses = xcalloc(hosts->count, sizeof *censuses);
    bool fills = lacks_slots(request, hosts);

    if (!fills && !binding->per_object && !request->placement.spans)
        return 0;
    for (size_t i = 0; i < hosts->count; i++)
        nodes[i] = node_named(builder, hosts->entries[i].name);
    if (census_take(nodes, hosts->count, binding, censuses, findings) < 0)
        return -1;
    for (size_t i = 0; i < hosts->count; i++) {
        struct slot_entry *entry = &hosts->entries[i];
        const struct cpu_census *census = &censuses[i];
        uint64_t slots = binding->per_object
                             ? (uint64_t)binding->per_object * census->mapped_objects
                             : census->cpus / (binding->cpus_per_rank ? binding->cpus_per_rank : 1);

        if (binding->per_object && slots == 0)
            finding_fix(
                findings_error(
                    findings, FINDING_LIBRARY_MISSING, entry->name,
                    "the node's cores and sockets cannot be counted without libhwloc.so.15"),
                "install hwloc 2 on the node, or give the ranks on each node with -ppn");
        if (fills || binding->per_object)
            entry->slots = slots > WIRE_RANK_LIMIT ? WIRE_RANK_LIMIT + 1
                           : slots                 ? (unsigned)slots
                                                   : 1;
        if (request->placement.spans)
            entry->turn = binding->renumbers && binding->rank_by != LEVEL_DEFAULT
                              ? census->ranked_objects
                              : census->mapped_objects;
    }
    return findings_failed(findings) ? -1 : 0;
}

static int prepare_hosts(struct builder *builder, struct slot_list *hosts,
                         struct findings *findings)
{
    const struct request *request = builder->request;
    const struct placement_policy *policy = &request->placement;
    bool has_limits = false;

    for (size_t i = 0; i < hosts->count; i++)
        has_limits |= hosts->entries[i].most > 0;
    /* These count by node, and a batch system names a node once for each of its slots. */
    if (!policy->by_line &&
        (policy->by_node || policy->numbering || request->binding.per_object || has_limits))
        slots_merge(hosts);
    if (policy->avoids_here)
        drop_this_machine(hosts);
    if (hosts->count > 0)
        return count_cpus(builder, hosts, findings);
    finding_fix(findings_error(findings, FINDING_JOB_INVALID, NULL,
                               "the only host is this machine, which is to get no rank"),
                "name other hosts, or leave out -nolocal");
    return -1;
}

/* Apps that share a list of hosts are placed on it as one run of ranks. */
static int place_on(struct builder *builder, const struct slot_list *hosts,
                    struct findings *findings)
{
    const struct request *request = builder->request;
    size_t count = 0, taken = 0, rank = 0;

    for (size_t app = 0; app < request->app_count; app++)
        count += hosts_of(builder, app) == hosts ? request->apps[app].ranks : 0;
    AUTO_FREE unsigned *entries = xcalloc(count, sizeof *entries);

    if (!placement_choose(hosts, request->placement, count, entries)) {
        finding_fix(findings_error(findings, FINDING_JOB_INVALID, NULL,
                                   "%zu ranks do not fit, since %s", count,
                                   request->placement.keeps_to_slots
                                       ? "the hosts have fewer slots"
                                       : "max-slots limits the hosts"),
                    "ask for fewer ranks, or add hosts");
        return -1;
    }
    for (size_t app = 0; app < request->app_count; rank += request->apps[app++].ranks) {
        for (size_t i = 0; hosts_of(builder, app) == hosts && i < request->apps[app].ranks; i++)
            put_rank(builder, rank + i, hosts->entries[entries[taken++]].name);
    }
    return 0;
}

/* In a rankfile, +n2 is the third of the hosts. */
static int follow_rankfile(struct builder *builder, struct findings *findings)
{
    const struct slot_list *stated = &builder->request->rank_hosts;
    struct slot_list *hosts = hosts_of(builder, 0);

    slots_merge(hosts);
    for (size_t rank = 0; rank < builder->layout->size; rank++) {
        const char *name = rank < stated->count ? stated->entries[rank].name : NULL;
        uint64_t index;

        if (name && *name != '+') {
            put_rank(builder, rank, name);
        } else if (name && name[1] == 'n' &&
                   text_to_number(name + 2, 10, hosts->count - 1, &index)) {
            put_rank(builder, rank, hosts->entries[index].name);
        } else {
            finding_fix(findings_error(findings, FINDING_JOB_INVALID, NULL,
                                       "the rankfile gives rank %zu %s", rank,
                                       name ? "a host beyond the end of the list" : "no place"),
                        "give each rank a line, with a host's name or one of +n0 to +n%zu",
                        hosts->count - 1);
            return -1;
        }
    }
    return 0;
}

static int count_ranks(struct builder *builder, struct findings *findings)
{
    struct request *request = builder->request;
    size_t size = 0;

    for (size_t app = 0; app < request->app_count; app++) {
        size_t ranks =
            request->apps[app].ranks ? request->apps[app].ranks : request->rank_hosts.count;

        ranks = ranks ? ranks : placement_default_size(hosts_of(builder, app), request->placement);
        request->apps[app].ranks = (unsigned)ranks;
        size += ranks;
    }
    if (size == 0 || size > WIRE_RANK_LIMIT)
        findings_error(findings, FINDING_JOB_INVALID, NULL, "a job takes 1 to %d ranks, not %zu",
                       WIRE_RANK_LIMIT, size);
    else if (request->input_rank >= size)
        finding_fix(findings_error(findings, FINDING_JOB_INVALID, NULL,
                                   "there is no rank %u to read the input", request->input_rank),
                    "give --stdin a rank below %zu", size);
    else
        builder->layout->size = size;
    return builder->layout->size ? 0 : -1;
}

static int place_ranks(struct builder *builder, struct findings *findings)
{
    const struct request *request = builder->request;
    struct layout *layout = builder->layout;
    bool has_rankfile = request->rank_hosts.count > 0;

    for (size_t app = 0; !has_rankfile && app < request->app_count; app++) {
        if (has_own_hosts(request, app) &&
            prepare_hosts(builder, hosts_of(builder, app), findings) < 0)
            return -1;
    }
    if (count_ranks(builder, findings) < 0)
        return -1;
    layout->node_of_rank = xcalloc(layout->size, sizeof *layout->node_of_rank);
    if (has_rankfile)
        return follow_rankfile(builder, findings);
    for (size_t app = 0; app < request->app_count; app++) {
        if (has_own_hosts(request, app) && place_on(builder, hosts_of(builder, app), findings) < 0)
            return -1;
    }
    return 0;
}

/* A host counts with the slots of the first list that has it. Guests get only their own list, since
 * they must not start anything on another machine. */
static void list_hosts(struct builder *builder)
{
    const struct request *request = builder->request;
    struct layout *layout = builder->layout;
    size_t lists = layout->nodes[0].node.cluster ? 1 : request->app_count;
    AUTO_MAP struct map first_list = {0};

    if (builder->defaults_to_here && request->rank_hosts.count > 0) {
        for (size_t i = 0; i < layout->node_count; i++)
            *APPEND(layout->hosts.entries, layout->hosts.count) = (struct slot_entry){
                .name = xstrdup(layout->nodes[i].node.name), .slots = layout->nodes[i].ranks};
        return;
    }
    for (size_t app = 0; app < lists; app++) {
        const struct slot_list *hosts = hosts_of(builder, app);

        for (size_t i = 0; has_own_hosts(request, app) && i < hosts->count; i++) {
            const struct slot_entry *host = &hosts->entries[i];

            if (!map_find(&first_list, host->name))
                map_put(&first_list, host->name)->number = app;
            if (map_find(&first_list, host->name)->number == app)
                *APPEND(layout->hosts.entries, layout->hosts.count) = (struct slot_entry){
                    .name = xstrdup(host->name), .slots = host->slots, .most = host->most};
        }
    }
}

int layout_make(struct layout *layout, struct request *request, struct findings *findings)
{
    CLEANUP(builder_clear) struct builder builder = {.layout = layout, .request = request};

    builder.uses_srun =
        allocation_is_slurms() && may_use_allocation(request) && request->reach == REACH_DEFAULT;
    if (request->apps[0].hosts.count == 0 && find_default_hosts(&builder, findings) < 0)
        return -1;
    slots_move(hosts_of(&builder, 0), &request->added_hosts);
    for (size_t i = 0; i < layout->target.count; i++)
        map_put(&builder.index_in_target, layout->target.nodes[i].name)->number = i;
    if (place_ranks(&builder, findings) < 0) {
        layout->size = 0;
        return -1;
    }
    list_hosts(&builder);
    if (layout->target.count == 0 && request->reach != REACH_FORK && !request->target.ssh_config)
        recognise_guests(layout);
    if (layout->node_count == 1 || !text_equal(request->transport, "shm"))
        return 0;
    finding_fix(findings_error(findings, FINDING_JOB_INVALID, NULL,
                               "shared memory cannot join ranks on %zu nodes", layout->node_count),
                "leave out --transport shm, or use one node");
    return -1;
}

unsigned layout_universe_size(const struct layout *layout, const struct request *request)
{
    size_t slots = placement_default_size(&layout->hosts, request->placement);

    if (request->universe_size)
        return request->universe_size;
    slots = slots < WIRE_RANK_LIMIT ? slots : WIRE_RANK_LIMIT;
    return (unsigned)(slots > layout->size ? slots : layout->size);
}
