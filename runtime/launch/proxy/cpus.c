#include "runtime/launch/proxy/cpus.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/options.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/proxy/topology.h"

enum {
    /* The bundled library arranges its collectives by caches only on a node with more. */
    RANKS_WITHOUT_CACHES = 8
};

static unsigned allowed_cpu_count(void)
{
    cpu_set_t allowed;

    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;
}

static void refuse_place(struct proxy *proxy, const struct topology *topology, const char *place)
{
    struct finding *finding = findings_error(&proxy->findings, FINDING_JOB_INVALID, proxy->name,
                                             "the node has no CPUs %s for the job to use", place);

    finding_evidence(finding, "it offers %u packages, %u cores and %zu hardware threads",
                     binding_count(topology, LEVEL_PACKAGE), binding_count(topology, LEVEL_CORE),
                     topology->count);
    finding_fix(finding, "correct the rankfile or the list of CPUs; lstopo shows their numbers");
}

static const struct binding_policy *policy_of(const struct proxy *proxy)
{
    for (size_t i = 0; i < proxy->job.node_binding_count; i++) {
        if (text_equal(proxy->job.node_bindings[i].node, proxy->name))
            return &proxy->job.node_bindings[i].policy;
    }
    return &proxy->job.binding;
}

static void start_near(struct proxy *proxy, struct topology *topology, const char *named)
{
    const char *device = *named ? named : proxy->port.device;
    AUTO_FREE char *of_rdma =
        attribute_read("/sys/class/infiniband/%s/device/local_cpulist", device);
    AUTO_FREE char *of_interface = attribute_read("/sys/class/net/%s/device/local_cpulist",
                                                  *named ? named : proxy->port.interface);

    if (of_rdma || of_interface)
        binding_put_first(topology, of_rdma ? of_rdma : of_interface);
    else
        finding_fix(findings_warning(&proxy->findings, FINDING_JOB_INVALID, proxy->name,
                                     "ranks start at the first core, since the node has no %s%s",
                                     *named ? "device " : "RDMA device", named),
                    "name one of its devices, as in --map-by dist:mlx5_0");
}

static void follow_places(struct proxy *proxy, const struct topology *topology)
{
    const struct binding_policy *policy = policy_of(proxy);

    for (struct rank *rank = proxy->ranks; rank < proxy->ranks + proxy->count; rank++) {
        unsigned number = policy->places_are_by_rank ? rank->number : rank->local_number;
        const char *place = policy->places.items[number % policy->places.count];

        rank->bound = binding_find_place(topology, policy, place, &rank->cpus);
        if (!rank->bound) {
            refuse_place(proxy, topology, place);
            return;
        }
    }
}

static void follow_rule(struct proxy *proxy, struct topology *topology)
{
    const struct binding_policy *policy = policy_of(proxy);
    AUTO_FREE cpu_set_t *sets = xcalloc(proxy->count, sizeof *sets);

    if (policy->near_device)
        start_near(proxy, topology, policy->near_device);
    if (!binding_arrange(topology, policy)) {
        refuse_place(proxy, topology, policy->allowed);
    } else if (binding_choose(topology, policy, proxy->count, sets)) {
        for (unsigned i = 0; i < proxy->count; i++) {
            proxy->ranks[i].bound = true;
            proxy->ranks[i].cpus = sets[i];
        }
    } else if (policy->cpus_per_rank) {
        finding_fix(
            findings_warning(&proxy->findings, FINDING_JOB_INVALID, proxy->name,
                             "ranks stay unbound, since the node lacks %u CPUs for each of its %u",
                             policy->cpus_per_rank, proxy->count),
            "ask for fewer ranks, or for fewer CPUs for each");
    }
}

static void find_first_cpus(struct proxy *proxy, const struct topology *topology)
{
    for (struct rank *rank = proxy->ranks; rank < proxy->ranks + proxy->count; rank++) {
        for (size_t i = topology->count; rank->bound && i-- > 0;) {
            if (CPU_ISSET(topology->cpus[i].id, &rank->cpus))
                rank->first_cpu = topology->cpus[i];
        }
    }
}

void cpus_choose(struct proxy *proxy)
{
    const struct binding_policy *policy = policy_of(proxy);
    bool stated = binding_is_stated(policy);
    struct topology topology = {0};

    proxy->oversubscribed = proxy->count > allowed_cpu_count();
    if ((policy->bind_to == LEVEL_NONE && !policy->allowed) ||
        (!stated && (proxy->oversubscribed || proxy->count == 1)))
        return;
    bool known = topology_read(&topology, policy, proxy->count > RANKS_WITHOUT_CACHES);

    if (known && policy->places.count && policy->bind_to != LEVEL_NONE)
        follow_places(proxy, &topology);
    else if (known)
        follow_rule(proxy, &topology);
    else if (stated)
        finding_fix(findings_warning(&proxy->findings, FINDING_LIBRARY_MISSING, proxy->name,
                                     "ranks stay unbound, since libhwloc.so.15 cannot be used"),
                    "install hwloc 2 on the node");
    find_first_cpus(proxy, &topology);
    free(topology.cpus);
}

int cpus_print_census(const char *policy_json)
{
    AUTO_RECORD(binding_policy) policy = {0};
    struct cpu_census census = {.cpus = allowed_cpu_count()};
    struct topology topology = {0};

    if (record_parse(&binding_policy_type, &policy, policy_json, strlen(policy_json)) ||
        policy.map_by >= LEVEL_COUNT || policy.rank_by >= LEVEL_COUNT)
        return EXIT_USAGE;
    if (topology_read(&topology, &policy, false)) {
        binding_arrange(&topology, &policy);
        census.cpus = binding_count(&topology, policy.counts_threads ? LEVEL_THREAD : LEVEL_CORE);
        census.mapped_objects = binding_count(&topology, policy.map_by);
        census.ranked_objects = binding_count(&topology, policy.rank_by);
    }
    free(topology.cpus);
    AUTO_FREE char *text = record_to_text(&cpu_census_type, &census, JSON_COMPACT);

    printf(WIRE_CENSUS_MARK "%s\n", text);
    return EXIT_FINE;
}
