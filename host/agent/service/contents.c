#include "host/agent/service/contents.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "agent/shared/disk/disk_view.h"
#include "host/agent/domain/capture.h"
#include "host/agent/home/extents.h"
#include "host/agent/home/layer.h"
#include "host/agent/service/moment.h"
#include "host/agent/service/moment_keeper.h"
#include "host/agent/service/transfer.h"
#include "host/agent/state/arrivals.h"
#include "host/agent/state/disk.h"
#include "host/agent/state/images.h"
#include "host/agent/state/names.h"
#include "host/agent/state/step.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void read_disk(int socket, const char *cluster, const char *guest, struct findings *findings)
{
    AUTO_FREE char *domain = guest_domain_name(cluster, guest), *mark = moment_disk_mark(domain);
    AUTO_FREE char *path = guest_disk_path(cluster, guest), *served = realpath(mark, NULL);

    if (!served && lstat(mark, &(struct stat){0}) == 0) {
        findings_error(findings, FINDING_BACKUP_FAILED, guest,
                       "it has stopped during the backup, and its disk has changed since");
        return;
    }
    /* QEMU's lock on the file refuses this for a guest that has started since. */
    AUTO_DISK_VIEW struct disk_view *view =
        served ? disk_view_connect(served, CAPTURE_EXPORT, findings)
               : disk_view_open(path, "qcow2", DISK_READ, HOST_RUN_FOLDER, findings);

    if (!view)
        return;
    /* Pausing the guest flushed its file. If this fails, the base is read too. */
    AUTO_FINDINGS struct findings harmless = {0};
    AUTO_DISK_VIEW struct disk_view *own =
        disk_view_open(path, "qcow2", DISK_FIND_WRITTEN, HOST_RUN_FOLDER, &harmless);
    struct block_source source = disk_view_blocks(view), written;

    if (own) {
        written = disk_view_blocks(own);
        source.written = &written;
    }
    transfer_give_changes(socket, &source, path, findings);
}

static bool has_changed(int file, const struct stat *before)
{
    struct stat now;

    return fstat(file, &now) < 0 || now.st_mtim.tv_sec != before->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != before->st_mtim.tv_nsec;
}

static void read_home(int socket, const char *cluster, struct findings *findings)
{
    AUTO_FREE char *path = home_file_path(cluster);
    bool has_snapshot = file_exists(MOMENT_HOME_MARK);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int content = open(has_snapshot ? HOME_SNAPSHOT_DEVICE : path, O_RDONLY | O_CLOEXEC);
    struct home_extents extents;
    struct stat before;

    if (file < 0 || content < 0 || fstat(file, &before) < 0) {
        findings_errno(findings, NULL, "cannot read %s", file < 0 ? path : HOME_SNAPSHOT_DEVICE);
        return;
    }
    /* No hole is punched through the device under a home, so what is empty now was empty then. */
    struct block_source source = home_extents_note(&extents, file, content);

    transfer_give_changes(socket, &source, path, findings);
    free(extents.written);
    if (!has_snapshot && has_changed(file, &before))
        findings_error(findings, FINDING_BACKUP_FAILED, NULL,
                       "the shared home's server started while the home was being read");
}

void contents_read(int socket, int keeper, const struct host_request *request,
                   struct findings *findings)
{
    bool is_home = text_equal(request->file, HOST_FILE_HOME);
    AUTO_FINDINGS struct findings of_reading = {0};

    if (!name_is_safe(request->cluster) || !(is_home || name_is_safe(request->guest))) {
        findings_error(findings, FINDING_AGENT_MISMATCH, NULL, "the request names no disk");
        return;
    }
    if (moment_need(keeper, findings) < 0)
        return;
    if (is_home)
        read_home(socket, request->cluster, &of_reading);
    else
        read_disk(socket, request->cluster, request->guest, &of_reading);
    if (moment_need(keeper, findings) == 0)
        findings_move(findings, &of_reading);
}

void contents_write(int socket, const struct host_request *request, struct findings *findings)
{
    if (!name_is_safe(request->cluster) || !name_is_safe(request->guest) ||
        !sha256_is_safe(request->sha256) || !name_is_safe(request->format)) {
        findings_error(findings, FINDING_AGENT_MISMATCH, NULL,
                       "the request names no disk, or no base for it");
        return;
    }
    AUTO_FREE char *path = arrival_path(HOST_FILE_DISK, request->cluster, request->guest);
    AUTO_FREE char *base = image_path(IMAGE_FOLDER, request->sha256);

    if (folder_make(ARRIVALS_FOLDER, 0755) < 0 || (unlink(path) < 0 && errno != ENOENT)) {
        findings_errno(findings, NULL, "cannot create %s", path);
        return;
    }
    AUTO_DISK_VIEW struct disk_view *view =
        disk_ensure(path, base, request->format, request->bytes, findings) < 0
            ? NULL
            : disk_view_open(path, "qcow2", DISK_WRITE, HOST_RUN_FOLDER, findings);

    if (view && transfer_take_changes(socket, disk_view_apply, view, path, findings) == 0)
        step_detail("received %s", path);
}
