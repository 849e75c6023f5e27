#include "runtime/mpi/transport/verbs/rails.h"

#include "agent/shared/base/text.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/startup/node.h"
#include "runtime/mpi/transport/statistics.h"
#include "runtime/mpi/transport/verbs/budget.h"
#include "runtime/mpi/transport/verbs/choice.h"

#include <sys/resource.h>

/* A node's ranks have the same ports, unless one machine stands in for several nodes. */
static bool speaks_for_node(void)
{
    return node.rank == 0 || job.node_count == 1;
}

/* Returns whether another rail works. */
static bool withdraw(const struct device *device, const char *reason)
{
    unsigned bit = 1U << device->rail, before = atomic_fetch_and(&device->rails->working, ~bit);

    if (before & bit && before & ~bit && speaks_for_node())
        report_warning(FINDING_RAIL_LOST,
                       "rail %u (port %d of %s) %s, so the job goes on over the other rails",
                       device->rail + 1, device->site.port, device_name(device), reason);
    return before & ~bit;
}

void rail_went_down(const struct device *device)
{
    withdraw(device, "lost its link");
}

/* Another thread may abandon the rail between the test and the change. */
void rail_came_back(const struct device *device)
{
    struct rails *rails = device->rails;

    rails->working |= rails_alive(rails) & 1U << device->rail;
    rails->working &= rails_alive(rails);
}

bool rail_abandon(const struct device *device, const char *reason)
{
    device->rails->ruined |= 1U << device->rail;
    return withdraw(device, reason);
}

/* Keeps the first of them, as the other ranks will. */
static unsigned keep_affordable(unsigned fit)
{
    size_t limit = locked_memory_limit();
    unsigned kept = 0;
    size_t count = 0;

    FOR_EACH_RAIL(rail, fit) {
        if (!kept || (count + 1) * LOCK_LIMIT_LEAST <= limit) {
            kept |= 1U << rail;
            count++;
        }
    }
    if (kept != fit && limit >= LOCK_LIMIT_LEAST && node.rank == 0)
        report_warning(FINDING_MEMLOCK_LOW, "ranks can lock only %s, so they use %zu of %d rails",
                       size_text(limit).text, count, __builtin_popcount(fit));
    return kept;
}

bool rails_open(struct rails *rails, bool required)
{
    struct port_choice choice;
    struct rlimit limit;

    if (!ports_choose_for_rank(&choice, required))
        return false;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    rails->count = choice.count;
    rails->working = rails->opened = keep_affordable(choice.fit);
    statistics.rail = 1 + (rails->home = port_nearest(&choice, rails->opened));
    FOR_EACH_RAIL(rail, speaks_for_node() ? ((1U << choice.count) - 1) & ~choice.fit : 0)
        report_warning(FINDING_RAIL_LOST, "rail %u is %s, so the job runs over the other rails",
                       rail + 1, *choice.rails[rail].port.device ? "down" : "down or missing");
    FOR_EACH_RAIL(rail, rails->opened) {
        rails->devices[rail] = (struct device){.rails = rails, .rail = rail};
        device_open(&rails->devices[rail], &choice.rails[rail].port);
    }
    return true;
}

void rails_close(struct rails *rails)
{
    FOR_EACH_RAIL(rail, rails->opened)
        device_close(&rails->devices[rail]);
}
