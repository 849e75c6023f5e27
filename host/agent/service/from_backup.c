#include "host/agent/service/from_backup.h"

#include "agent/data/protocol/host_protocol.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "host/agent/home/file_system.h"
#include "host/agent/home/store.h"
#include "host/agent/service/guest_up.h"
#include "host/agent/service/home.h"
#include "host/agent/service/new_mark.h"
#include "host/agent/state/arrivals.h"
#include "host/agent/state/step.h"

#include <unistd.h>

static char *awaited_path(const char *cluster, const char *guest)
{
    AUTO_FREE char *folder = guest_folder(cluster, guest);

    return text_format("%s/awaits-backup", folder);
}

int restored_disk_await(const char *cluster, const char *guest, bool awaits,
                        struct findings *findings)
{
    AUTO_FREE char *path = awaited_path(cluster, guest), *disk = guest_disk_path(cluster, guest);

    if (!awaits)
        unlink(path);
    else if (file_exists(disk) && file_replace(path, "", 0, 0600) < 0)
        return findings_errno(findings, guest, "cannot write %s", path);
    return 0;
}

int restored_disk_refuse_empty(const char *cluster, const char *guest, struct findings *findings)
{
    AUTO_FREE char *path = awaited_path(cluster, guest), *disk = guest_disk_path(cluster, guest);

    if (!file_exists(path) || file_exists(disk))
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
        guest_mark_new(cluster, guest, true, findings) < 0)
        return -1;
    return arrival_take(arrival, disk, findings) < 0
               ? -1
               : restored_disk_await(cluster, guest, false, findings);
}

static void drop_former_home(const struct home_spec *spec, const char *former,
                             struct findings *findings)
{
    AUTO_FINDINGS struct findings of_reserving = {0};

    if (unlink(former) == 0)
        step_done("deleted the former shared home");
    /* There may have been no room for both. */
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
    AUTO_FREE char *former = arrival_path("former-home", spec->cluster, NULL);
    bool replaces = file_exists(file);

    unlink(former);
    if (home_save(spec, findings) < 0 || home_stop_server(spec->cluster, findings) < 0)
        return;
    /* With a second name, there is no moment without a home, in which an empty one could be made.
     */
    if (replaces && link(file, former) < 0) {
        findings_errno(findings, NULL, "cannot set %s aside", file);
        return;
    }
    if (arrival_take(arrival, file, findings) < 0)
        return;
    if (home_admit(host, spec, order->pool_vfs, findings) == 0)
        drop_former_home(spec, former, findings);
    else if (replaces && home_stop_server(spec->cluster, findings) == 0 &&
             arrival_take(former, file, findings) == 0)
        finding_fix(
            findings_note(findings, FINDING_CHANGE_FAILED, "/home",
                          "the restored one could not be served, so the former one is back"),
            "remove the cause, or choose another backup, and restore it again");
}
