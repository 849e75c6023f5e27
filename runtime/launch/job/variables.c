#include "runtime/launch/job/variables.h"

#include "agent/shared/base/text.h"
#include "runtime/launch/common/environment.h"
#include "runtime/launch/job/flags.h"
#include "runtime/launch/job/mapping.h"
#include "runtime/launch/job/rank_settings.h"

const char *variables_find(const struct request *request, const char *name)
{
    const char *value = environment_get(&request->apps[0].environment, name);

    value = value ? value : environment_get(&request->environment, name);
    value = value ? value : getenv(name);
    return value && *value ? value : NULL;
}

static bool is_off(const char *value)
{
    static const char *const words[] = {"0", "no", "off", "false", "disable"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0)
            return true;
    }
    return false;
}

static bool has_timeout(const struct request *request)
{
    return request->timeout > 0;
}

static bool has_hosts(const struct request *request)
{
    return request->apps[0].hosts.count > 0 || request->apps[0].hostfile.count > 0 ||
           request->target.file || request->target.guests;
}

static bool has_mapping(const struct request *request)
{
    return request->states_mapping || request->placement.per_node || request->placement.by_node ||
           request->binding.map_by != LEVEL_DEFAULT || request->binding.cpus_per_rank ||
           request->rank_hosts.count;
}

static bool has_per_node(const struct request *request)
{
    return request->placement.per_node || request->binding.per_object;
}

static bool has_numbering(const struct request *request)
{
    return request->placement.numbering != NUMBER_AS_MAPPED;
}

static bool has_level(const struct request *request)
{
    return request->binding.bind_to != LEVEL_DEFAULT || request->binding.places.count;
}

static bool has_binding(const struct request *request)
{
    return binding_is_stated(&request->binding);
}

static bool has_cpu_set(const struct request *request)
{
    return request->binding.allowed;
}

/* Hydra takes 0 or less for no limit. */
static char *read_timeout(struct request *request, const char *value)
{
    return *value == '-' || is_off(value) ? NULL : flags_read_timeout(request, value);
}

static char *read_hostfile(struct request *request, const char *value)
{
    return flags_read_hostfile(&request->apps[0].hostfile, value);
}

static char *read_pin(struct request *request, const char *value)
{
    return is_off(value) ? mapping_read_bind_to(request, "none") : NULL;
}

static char *read_per_host(struct request *request, const char *value)
{
    AUTO_FREE char *text =
        text_starts_with(value, "all")
            ? text_format("ppr:1:%s", text_equal(value, "all") ? "hwthread" : "core")
            : text_format("ppr:%s:node", value);

    return mapping_read_map_by(request, text);
}

static char *read_mvapich_map(struct request *request, const char *value)
{
    AUTO_FREE char *text = text_format("list:%s", value);

    return mapping_read_bind_to(request, text);
}

static char *read_mvapich_policy(struct request *request, const char *value)
{
    AUTO_FREE char *text = text_format("allcores:map=%s", value);

    /* Like our default, it leaves each rank room for its threads. */
    return text_equal(value, "hybrid") ? NULL : mapping_read_processor_list(request, text);
}

static char *read_mapper(struct request *request, const char *value)
{
    return text_equal(value, "seq") ? mapping_read_map_by(request, value) : NULL;
}

static char *read_near_device(struct request *request, const char *value)
{
    if (request->binding.near_device && !*request->binding.near_device &&
        !text_equal(value, "auto"))
        request->binding.near_device = request_keep(request, xstrdup(value));
    return NULL;
}

static char *read_threads(struct request *request, const char *value)
{
    request->binding.counts_threads |= !is_off(value);
    return NULL;
}

static char *read_alone(struct request *request, const char *value)
{
    return is_off(value) ? NULL : mapping_read_bind_to(request, "core");
}

static char *read_pin_order(struct request *request, const char *value)
{
    AUTO_FREE char *text = text_format("order=%s", value);

    return request->states_mapping || request->binding.map_by != LEVEL_DEFAULT
               ? NULL
               : mapping_read_binding(request, text);
}

static char *read_physical(struct request *request, const char *value)
{
    request->binding.places_are_physical |= request->rank_hosts.count && !is_off(value);
    return NULL;
}

static char *read_unfinalized(struct request *request, const char *value)
{
    request->allows_unfinalized |= !is_off(value);
    return NULL;
}

static char *read_abort(struct request *request, const char *value)
{
    request->outlives_failures |= is_off(value);
    return NULL;
}

static char *read_report(struct request *request, const char *value)
{
    request->shows_placement |= !is_off(value);
    return NULL;
}

static char *advise_ssh_config(struct request *request, const char *value)
{
    (void)request;
    (void)value;
    return xstrdup("put ssh's options in ~/.ssh/config, or in a file that --ssh-config names");
}

static char *advise_list(struct request *request, const char *value)
{
    (void)request;
    (void)value;
    return xstrdup("list the CPUs to use with --cpu-set");
}

const struct steering_variable steering_variables[] = {
    {"OMPI_MCA_mca_base_env_list", rank_settings_export_list, NULL,
     "As `-x` for each item between its semicolons"},
    {"MPIEXEC_TIMEOUT I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT", read_timeout, has_timeout,
     "As `--timeout`"},
    {"HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE OMPI_MCA_orte_default_hostfile", read_hostfile,
     has_hosts, "As `--hostfile`"},
    {"I_MPI_PIN MV2_ENABLE_AFFINITY", read_pin, has_binding, "When it is off, as `--bind-to none`"},
    {"I_MPI_PIN_DOMAIN", mapping_read_domain, has_binding,
     "Gives each rank `omp`, `auto` or a number of CPUs, an object such as `socket`, or a mask"},
    {"I_MPI_PIN_PROCESSOR_LIST", mapping_read_processor_list, has_binding,
     "Gives each of a node's ranks one CPU of the list. It may also be `all`, `allcores` or "
     "`allsocks`"},
    {"I_MPI_PIN_ORDER", read_pin_order, NULL,
     "With `scatter`, deals the ranks to the sockets in turn"},
    {"MV2_CPU_MAPPING", read_mvapich_map, has_binding,
     "Gives a node's ranks these CPUs, as in `0-3:4-7`"},
    {"MV2_CPU_BINDING_POLICY", read_mvapich_policy, has_binding,
     "With `bunch` or `scatter`, gives each rank one core"},
    {"I_MPI_PERHOST", read_per_host, has_per_node, "As `-ppn`"},
    {"OMPI_MCA_rmaps_base_mapping_policy PRTE_MCA_rmaps_default_mapping_policy",
     mapping_read_map_by, has_mapping, "As `--map-by`"},
    {"OMPI_MCA_rmaps_base_ranking_policy PRTE_MCA_rmaps_default_ranking_policy",
     mapping_read_rank_by, has_numbering, "As `--rank-by`"},
    {"OMPI_MCA_hwloc_base_binding_policy PRTE_MCA_hwloc_default_binding_policy HYDRA_BINDING",
     mapping_read_bind_to, has_level, "As `--bind-to`"},
    {"OMPI_MCA_mpi_paffinity_alone", read_alone, has_level, "As `--bind-to core`"},
    {"OMPI_MCA_hwloc_base_cpu_set OMPI_MCA_hwloc_base_cpu_list", mapping_read_cpu_set, has_cpu_set,
     "As `--cpu-set`"},
    {"OMPI_MCA_hwloc_base_use_hwthreads_as_cpus", read_threads, NULL,
     "Counts hardware threads as CPUs"},
    {"OMPI_MCA_rmaps_dist_device", read_near_device, NULL, "The device for `--map-by dist`"},
    {"OMPI_MCA_rmaps", read_mapper, has_mapping, "When it is `seq`, as `--map-by seq`"},
    {"OMPI_MCA_rmaps_rank_file_physical", read_physical, NULL,
     "The rankfile lists the kernel's numbers of CPUs"},
    {"OMPI_MCA_hwloc_base_report_bindings MV2_SHOW_CPU_BINDING", read_report, NULL,
     "As `--report-bindings`"},
    {"OMPI_MCA_orte_allowed_exit_without_sync PRTE_MCA_prte_allowed_exit_without_sync",
     read_unfinalized, NULL, "As `--allow-unfinalized`"},
    {"OMPI_MCA_orte_abort_on_non_zero_status", read_abort, NULL,
     "When it is off, as `-disable-auto-cleanup`"},
    {"OMPI_MCA_plm_rsh_args", advise_ssh_config, NULL, "Gives a warning. Use `--ssh-config`"},
    {"I_MPI_PIN_PROCESSOR_EXCLUDE_LIST", advise_list, NULL, "Gives a warning. Use `--cpu-set`"},
    {0},
};

/* A site may have set it for another launcher, so a value that we cannot use stops nothing. */
static void apply(struct request *request, const struct steering_variable *variable,
                  const char *name)
{
    const char *value = variables_find(request, name);

    if (!value || (variable->is_settled && variable->is_settled(request)))
        return;
    struct binding_policy binding = request->binding;
    struct placement_policy placement = request->placement;
    bool states_mapping = request->states_mapping;
    AUTO_FREE char *complaint = variable->read(request, value);

    if (!complaint)
        return;
    if (binding.places.count == 0)
        strings_clear(&request->binding.places);
    binding.places = request->binding.places;
    request->binding = binding;
    request->placement = placement;
    request->states_mapping = states_mapping;
    request_warn(request, "%s is not followed: %s", name, complaint);
}

void variables_apply(struct request *request)
{
    for (const struct steering_variable *variable = steering_variables; variable->names;
         variable++) {
        AUTO_STRINGS struct strings names = {0};

        strings_split(&names, variable->names, " ");
        for (size_t i = 0; i < names.count; i++)
            apply(request, variable, names.items[i]);
    }
}
