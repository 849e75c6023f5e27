#include "host/agent/service/from_backup.h"

#include "agent/data/protocol/host_protocol.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "host/agent/home/file_system.h"
#include "host/agent/home/store.h"
#include "host/agent/service/guest_up.h"
#include "host/agent/service/home.h"
#include "host/agent/service/marks.h"
#include "host/agent/state/arrivals.h"
#include "host/agent/state/step.h"

int restored_disk_await(const char *cluster, const char *guest, bool awaits,
                        struct findings *findings)
{
    AUTO_FREE char *disk = guest_disk_path(cluster, guest);

    if (awaits && !file_exists(disk))
        return 0;
    return guest_set_mark(cluster, guest, MARK_AWAITS_BACKUP, awaits, findings);
}

int restored_disk_refuse_empty(const char *cluster, const char *guest, struct findings *findings)
{
    AUTO_FREE char *disk = guest_disk_path(cluster, guest);

    if (!guest_has_mark(cluster, guest, MARK_AWAITS_BACKUP) || file_exists(disk))
        return 0;
    finding_fix(findings_error(findings, FINDING_BACKUP_FAILED, guest,
                               "its restore was cut short before the backup's disk was in place"),
                "run vfloom restore again");
    return -1;
}

int restored_disk_take(const char *cluster, const char *guest, struct findings *findings)
{
    AUTO_FREE char *arrival = arrival_path(HOST_FILE_DISK, cluster, guest);
    AUTO_FREE char *disk = guest_disk_path(cluster, guest);

    /* The mark is what lets the former disk come back if this one does not boot. */
    if (guest_make_folder(cluster, guest, findings) < 0 ||
        guest_set_mark(cluster, guest, MARK_NEW, true, findings) < 0)
        return -1;
    return arrival_take(arrival, disk, findings) < 0
               ? -1
               : restored_disk_await(cluster, guest, false, findings);
}

/* There may have been no room for both homes. */
static void reserve_again(const struct home_spec *spec, struct findings *findings)
{
    AUTO_FINDINGS struct findings of_reserving = {0};

    home_file_system_reserve(spec, &of_reserving);
    for (size_t i = 0; i < of_reserving.count; i++)
        findings_add_copy(findings, of_reserving.items[i], NULL)->severity = SEVERITY_WARNING;
}

void restored_home_take(struct host *host, const struct host_order *order,
                        struct findings *findings)
{
    const struct home_spec *spec = &order->home;
    AUTO_FREE char *file = home_file_path(spec->cluster);
    AUTO_FREE char *arrival = arrival_path(HOST_FILE_HOME, spec->cluster, NULL);
    bool replaces = file_exists(file);

    if (home_save(spec, findings) < 0 || home_stop_server(spec->cluster, findings) < 0 ||
        home_swap(spec->cluster, arrival, findings) < 0 ||
        home_admit(host, spec, order->pool_vfs, findings) < 0)
        return;
    if (replaces)
        step_done("deleted the former shared home");
    reserve_again(spec, findings);
}

int restored_home_refuse_empty(const struct host_order *order, struct findings *findings)
{
    AUTO_FREE char *file = home_file_path(order->home.cluster);

    if (!order->restore_home || file_exists(file))
        return 0;
    finding_fix(findings_error(findings, FINDING_BACKUP_FAILED, "/home",
                               "its restore ended before the backup's home was in place"),
                "run vfloom restore again");
    return -1;
}
