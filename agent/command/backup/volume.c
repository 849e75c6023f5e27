#include "agent/command/backup/volume.h"

#include "agent/command/backup/checksum.h"
#include "agent/command/transfer/transfer.h"
#include "agent/shared/base/deadline.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/text.h"
#include "agent/shared/disk/disk_view.h"

#include <errno.h>

#define SECONDS_BETWEEN_UPDATES 0.2
#define UNREADABLE "it, or a file under it, cannot be read"

const char *volume_name(const struct guest_spec *guest)
{
    return guest ? guest->name : "/home";
}

static char *file_name(const struct guest_spec *guest)
{
    return guest ? text_format("%s.disk.qcow2", guest->name) : xstrdup("home.qcow2");
}

static char *volume_path(const struct backup_folder *folder, unsigned number,
                         const struct guest_spec *guest)
{
    AUTO_FREE char *name = file_name(guest);

    return backup_path(folder, number, name);
}

static char *base_format(const struct guest_spec *guest)
{
    return guest->image.format ? guest->image.format : "qcow2";
}

/* Free its path. */
static struct backing backing_of(const struct guest_spec *guest, unsigned parent)
{
    AUTO_FREE char *name = file_name(guest);

    if (parent)
        return (struct backing){text_format("../%u/%s", parent, name), "qcow2"};
    if (!guest)
        return (struct backing){0};
    return (struct backing){text_format("../images/%s", guest->image.disk), base_format(guest)};
}

static struct disk_view *open_file(const char *path, const char *format, enum disk_access access,
                                   struct findings *findings)
{
    /* Not TMPDIR, which may be too long for a socket's name. */
    return disk_view_open(path, format, access, "/tmp", findings);
}

/* Returns a file with the sums, or -1. */
static int sum_file(const char *path, const char *format, const char *doing, uint64_t *bytes,
                    struct findings *findings)
{
    AUTO_DISK_VIEW struct disk_view *view = open_file(path, format, DISK_READ, findings);

    if (!view)
        return -1;
    struct block_source source = disk_view_blocks(view);

    *bytes = source.bytes;
    return transfer_sum(&source, doing, findings);
}

/* Leaves *sums -1 where there is nothing underneath. */
static int sum_backing(const struct backup_folder *folder, const struct guest_spec *guest,
                       unsigned parent, int *sums, struct findings *findings)
{
    struct backing backing = backing_of(guest, parent);
    AUTO_FREE char *relative = backing.path;
    uint64_t bytes;

    if (!relative)
        return 0;
    AUTO_FREE char *path = text_format("%s/%s", folder->path, relative + strlen("../"));
    AUTO_FREE char *doing = text_format("reading what is here of %s", volume_name(guest));

    return *sums = sum_file(path, backing.format, doing, &bytes, findings);
}

struct writing {
    const char *path, *name;
    struct backing backing;
    struct disk_view *view; /* from the first frame on, since only the sender knows the size */
    struct checksum *checksum;
    struct backup_volume *volume;
    struct deadline next_update;
    struct findings *findings;
};

static int write_frame(void *context, const struct block_frame *frame, const void *content)
{
    struct writing *writing = context;
    struct backup_volume *volume = writing->volume;

    if (!writing->view &&
        (qcow2_create(writing->path, volume->bytes, writing->backing, writing->findings) < 0 ||
         !(writing->view = open_file(writing->path, "qcow2", DISK_WRITE, writing->findings)))) {
        errno = EIO;
        return -1;
    }
    volume->sent_bytes += content ? frame->size : 0;
    if (deadline_passed(writing->next_update)) {
        progress_update("copying %s: at %s of %s, and %s sent", writing->name,
                        size_text(frame->offset).text, size_text(volume->bytes).text,
                        size_text(volume->sent_bytes).text);
        writing->next_update = deadline_in(SECONDS_BETWEEN_UPDATES);
    }
    return checksum_take(writing->checksum, frame, content) < 0
               ? -1
               : disk_view_apply(writing->view, frame, content);
}

/* Gives the findings of reading a backup's files their proper name. */
static void report_damage(const struct findings *why, enum severity severity, const char *where,
                          const char *cause, struct findings *findings)
{
    struct finding *finding =
        findings_add(findings, severity, FINDING_BACKUP_DAMAGED, where, "%s", cause);

    for (size_t i = 0; i < why->count; i++) {
        finding_evidence(finding, "%s", why->items[i]->cause);
        strings_extend(&finding->evidence, strings_vector(&why->items[i]->evidence));
    }
}

int volume_write(const struct backup_folder *folder, const struct guest_spec *guest,
                 unsigned parent, volume_puller *pull, void *source, struct backup_volume *volume,
                 struct findings *findings)
{
    AUTO_FREE char *path = volume_path(folder, BACKUP_DRAFT, guest);
    AUTO_FINDINGS struct findings of_parent = {0};
    AUTO_CLOSE int parent_sums = -1, base_sums = -1;

    if (parent && sum_backing(folder, guest, parent, &parent_sums, &of_parent) < 0) {
        report_damage(&of_parent, SEVERITY_WARNING, volume_name(guest),
                      "the backup before this one cannot be read, so all is copied afresh",
                      findings);
        parent = 0;
    }
    if (sum_backing(folder, guest, 0, &base_sums, findings) < 0)
        return -1;
    int sums = parent ? parent_sums : base_sums;

    if (guest && blocks_mark_base(sums, base_sums) < 0)
        return findings_errno(findings, NULL, "cannot keep the sums of %s", guest->name);
    AUTO_CHECKSUM struct checksum *checksum = checksum_begin(sums);
    struct writing writing = {.path = path,
                              .name = volume_name(guest),
                              .backing = backing_of(guest, parent),
                              .checksum = checksum,
                              .volume = volume,
                              .findings = findings};
    int result = pull(source, sums, &volume->bytes, write_frame, &writing, findings);

    if (result < 0 && !findings_failed(findings))
        findings_errno(findings, NULL, "cannot write %s", path);
    disk_view_close(&writing.view);
    free(writing.backing.path);
    volume->checksum = checksum_text(checksum);
    if (!guest)
        volume->used_bytes = checksum_data_bytes(checksum);
    return result;
}

/* `blamed` is the file that findings name. */
static int verify_file(const char *path, const char *blamed, const struct guest_spec *guest,
                       const struct backup_volume *volume, struct findings *findings)
{
    AUTO_FREE char *doing = text_format("verifying %s", volume_name(guest));
    AUTO_FINDINGS struct findings why = {0};
    struct block_frame end = {.kind = BLOCK_END};
    AUTO_CLOSE int sums = sum_file(path, "qcow2", doing, &end.offset, &why);
    AUTO_CHECKSUM struct checksum *checksum = checksum_begin(sums);
    bool is_read = sums >= 0 && checksum_take(checksum, &end, NULL) == 0;
    AUTO_FREE char *text = checksum_text(checksum);

    if (is_read && text_equal(text, volume->checksum))
        return 0;
    report_damage(&why, SEVERITY_ERROR, blamed,
                  is_read ? "it, or a file under it, does not hold what was backed up" : UNREADABLE,
                  findings);
    return -1;
}

int volume_verify(const struct backup_folder *folder, unsigned number,
                  const struct guest_spec *guest, const struct backup_volume *volume,
                  struct findings *findings)
{
    AUTO_FREE char *path = volume_path(folder, number, guest);

    return verify_file(path, path, guest, volume, findings);
}

int volume_depth(const struct backup_folder *folder, unsigned number,
                 const struct guest_spec *guest, struct findings *findings)
{
    AUTO_FREE char *path = volume_path(folder, number, guest), *base = backing_of(guest, 0).path;
    AUTO_STRINGS struct strings under = {0};
    AUTO_FINDINGS struct findings why = {0};

    if (qcow2_list_backings(path, &under, &why) == 0)
        return 1 + (int)under.count - (base && strings_contain(&under, base));
    report_damage(&why, SEVERITY_ERROR, path, UNREADABLE, findings);
    return -1;
}

int volume_detach(const struct backup_folder *folder, unsigned number,
                  const struct guest_spec *guest, const struct backup_volume *volume,
                  struct findings *findings)
{
    AUTO_FREE char *path = volume_path(folder, number, guest),
                   *merged = volume_path(folder, BACKUP_DRAFT, guest);
    struct backing own = backing_of(guest, number), base = backing_of(guest, 0);
    int result = -1;

    progress_update("merging earlier backups of %s into backup %u", volume_name(guest), number);
    if (backup_folder_begin_draft(folder, findings) == 0 &&
        qcow2_create(merged, volume->bytes, own, findings) == 0 &&
        qcow2_rebase(merged, base, findings) == 0 &&
        verify_file(merged, path, guest, volume, findings) == 0)
        result = rename(merged, path) < 0 || file_sync_parent(path) < 0
                     ? findings_errno(findings, NULL, "cannot write %s", path)
                     : 0;
    backup_folder_drop_draft(folder);
    free(own.path);
    free(base.path);
    return result;
}

int volume_send(const struct backup_folder *folder, unsigned number, const struct guest_spec *guest,
                const char *cluster, struct host_link *to, struct findings *findings)
{
    AUTO_FREE char *path = volume_path(folder, number, guest);
    struct host_request request = {
        .op = "write", .cluster = (char *)cluster, .file = HOST_FILE_HOME};
    AUTO_CLOSE int sums = guest ? -1 : transfer_fetch_sums(to, request, findings);

    if (guest ? sum_backing(folder, guest, 0, &sums, findings) < 0 : sums < 0)
        return -1;
    AUTO_DISK_VIEW struct disk_view *view = open_file(path, "qcow2", DISK_READ, findings);

    if (!view)
        return -1;
    struct block_source source = disk_view_blocks(view);

    if (guest)
        request = (struct host_request){.op = "write-disk",
                                        .cluster = (char *)cluster,
                                        .guest = guest->name,
                                        .sha256 = guest->image.disk,
                                        .format = base_format(guest),
                                        .bytes = source.bytes};
    return transfer_push(to, request, &source, sums, volume_name(guest), findings);
}
