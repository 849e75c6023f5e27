#include "host/agent/service/rebuild.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "host/agent/service/guest_down.h"
#include "host/agent/service/marks.h"
#include "host/agent/state/step.h"

#include <errno.h>
#include <unistd.h>

static char *former_disk_path(const char *cluster, const struct guest_record *guest)
{
    AUTO_FREE char *folder = guest_folder(cluster, guest->spec.name);

    return text_format("%s/former.qcow2", folder);
}

static void replace_image(struct image_spec *to, const struct image_spec *from)
{
    record_clear(&image_spec_type, to);
    record_copy(&image_spec_type, to, from);
}

bool rebuild_is_open(const char *cluster, const struct guest_record *guest)
{
    AUTO_FREE char *former = former_disk_path(cluster, guest);

    return guest->former_image.disk && file_exists(former);
}

int rebuild_set_disk_aside(struct host *host, const char *cluster, struct guest_record *guest,
                           struct findings *findings)
{
    const char *name = guest->spec.name;
    AUTO_FREE char *disk = guest_disk_path(cluster, name),
                   *former = former_disk_path(cluster, guest);
    /* A disk that an unfinished rebuild made must not displace the one that was used. */
    bool is_worth_keeping = file_exists(disk) && !guest_has_mark(cluster, name, MARK_NEW);

    guest->creating = true;
    if (is_worth_keeping)
        replace_image(&guest->former_image, &guest->spec.image);
    if (host_save(host, findings) < 0)
        return -1;
    if (is_worth_keeping ? rename(disk, former) < 0 : unlink(disk) < 0 && errno != ENOENT)
        return findings_errno(findings, name, "cannot set %s aside", disk);
    step_detail("set the disk of %s aside", name);
    return 0;
}

int rebuild_finish(struct host *host, const char *cluster, struct guest_record *guest,
                   struct findings *findings)
{
    AUTO_FREE char *former = former_disk_path(cluster, guest);

    if (unlink(former) == 0)
        step_done("deleted the former disk of %s", guest->spec.name);
    else if (errno != ENOENT)
        return findings_errno(findings, guest->spec.name, "cannot delete %s", former);
    record_clear(&image_spec_type, &guest->former_image);
    return host_save(host, findings);
}

int rebuild_undo(struct host *host, const char *cluster, struct guest_record *guest,
                 struct findings *findings)
{
    const char *name = guest->spec.name;
    AUTO_FREE char *disk = guest_disk_path(cluster, name),
                   *former = former_disk_path(cluster, guest);

    if (guest_cut_power(host, cluster, name, findings) < 0)
        return -1;
    /* In this order, a disk is never recorded with another's base. */
    guest->creating = true;
    if (host_save(host, findings) < 0)
        return -1;
    unlink(disk);
    replace_image(&guest->spec.image, &guest->former_image);
    if (host_save(host, findings) < 0 ||
        guest_set_mark(cluster, name, MARK_NEW, false, findings) < 0)
        return -1;
    if (rename(former, disk) < 0)
        return findings_errno(findings, name, "cannot put %s back", former);
    guest->creating = false;
    finding_fix(findings_note(findings, FINDING_CHANGE_FAILED, name,
                              "its fresh disk did not boot, so it has its former one back"),
                "remove the cause, and rebuild it again");
    return rebuild_finish(host, cluster, guest, findings);
}
