#include "runtime/launch/proxy/srun.h"

#include "agent/data/protocol/membership.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/common/environment.h"
#include "runtime/launch/proxy/settings.h"

#include <unistd.h>

int srun_print_settings(void)
{
    AUTO_RECORD(membership) membership = {0};
    AUTO_STRINGS struct strings environment = {0}, settings = {0};
    const char *nodes = getenv("SLURM_STEP_NUM_NODES");

    /* A batch script, or our own proxy, would pass this node's settings on as the user's. */
    if (!getenv("PMI_FD") && !getenv("PMIX_RANK"))
        return 0;
    membership_load(&membership);
    strings_extend(&environment, (const char *const *)environ);
    AUTO_FREE char *rails = rdma_rails_stated();
    const struct fabric_port port =
        fabric_find("/sys", getenv("VFLOOM_DEVICE"), rails, membership.address, membership.pkey);
    const struct setting_facts facts = {.linkage = &(struct linkage){.mpi = MPI_UNKNOWN},
                                        .port = &port,
                                        .environment = &environment,
                                        .scratch = "/dev/shm",
                                        .marking = membership.marking,
                                        .across_nodes = nodes && !text_equal(nodes, "1"),
                                        .serves_pmix = getenv("PMIX_RANK") != NULL};

    settings_choose(&facts, &settings);
    for (size_t i = 0; i < settings.count; i++) {
        AUTO_FREE char *name = xstrndup(settings.items[i], strcspn(settings.items[i], "="));

        if (!environment_get(&environment, name))
            printf("export %s\n", settings.items[i]);
    }
    return 0;
}
