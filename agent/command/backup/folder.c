#include "agent/command/backup/folder.h"

#include "agent/command/backup/tools.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_NAME "vfloom-backup.lock"
#define MANIFEST_NAME "manifest.json"
#define SUMS_NAME "SHA256SUMS"

enum {
    LARGEST_MANIFEST = 64 << 20
};

void backup_folder_close(struct backup_folder *folder)
{
    close_descriptor(&folder->lock);
    free(folder->path);
    free(folder->numbers);
    *folder = (struct backup_folder)BACKUP_FOLDER_NONE;
}

char *backup_path(const struct backup_folder *folder, unsigned number, const char *file)
{
    AUTO_FREE char *name = number == BACKUP_DRAFT ? xstrdup("partial") : text_format("%u", number);

    return text_format("%s/%s%s%s", folder->path, name, file ? "/" : "", file ? file : "");
}

char *backup_image_path(const struct backup_folder *folder, const char *sha256)
{
    return text_format("%s/images/%s", folder->path, sha256);
}

static unsigned number_named(const char *name)
{
    uint64_t number;

    return name[0] != '0' && text_to_number(name, 10, INT_MAX, &number) ? (unsigned)number : 0;
}

static int lock_and_list(struct backup_folder *folder, bool writes, struct findings *findings)
{
    AUTO_FREE char *path = text_format("%s/" LOCK_NAME, folder->path);
    AUTO_STRINGS struct strings names = {0};

    folder->lock = open(path, (writes ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC, 0600);
    if (folder->lock < 0 && writes)
        return findings_errno(findings, NULL, "cannot write %s", path);
    int error = flock(folder->lock, (writes ? LOCK_EX : LOCK_SH) | LOCK_NB) < 0 ? errno : 0;

    if (error == EWOULDBLOCK) {
        finding_fix(findings_error(findings, FINDING_BACKUP_FOLDER_UNFIT, folder->path,
                                   "another backup or restore is using it"),
                    "run the command again when that one has ended");
        return -1;
    }
    /* A second backup would delete the draft of the first, which would go on and commit the rest.
     */
    if (error && writes) {
        finding_fix(findings_error(findings, FINDING_BACKUP_FOLDER_UNFIT, folder->path,
                                   "it cannot be locked: %s", strerror(error)),
                    "name a folder on a file system that has locks; NFS needs its lock service");
        return -1;
    }
    if (folder_list(folder->path, &names) < 0)
        return findings_errno(findings, NULL, "cannot read %s", folder->path);
    for (size_t i = 0; i < names.count; i++) {
        if (number_named(names.items[i]))
            *APPEND(folder->numbers, folder->count) = number_named(names.items[i]);
    }
    return 0;
}

/* Taking over a folder that has other uses would shut their users out. */
static int refuse_other_files(const char *path, struct findings *findings)
{
    AUTO_STRINGS struct strings names = {0};

    if (folder_list(path, &names) < 0)
        return findings_errno(findings, NULL, "cannot read %s", path);
    for (size_t i = 0; !strings_contain(&names, LOCK_NAME) && i < names.count; i++) {
        if (text_equal(names.items[i], "lost+found"))
            continue;
        findings_error(findings, FINDING_BACKUP_FOLDER_UNFIT, path,
                       "it holds other files, such as %s", names.items[i]);
        return -1;
    }
    return 0;
}

static int make_private(const char *path, struct findings *findings)
{
    struct stat status;

    if (stat(path, &status) == 0 && status.st_uid == geteuid() && chmod(path, 0700) == 0 &&
        stat(path, &status) == 0 && !(status.st_mode & (S_IRWXG | S_IRWXO)))
        return 0;
    finding_fix(findings_error(findings, FINDING_BACKUP_FOLDER_UNFIT, path,
                               "others could read the cluster's files and secrets there"),
                "name a folder that you own, on a file system that keeps permissions");
    return -1;
}

/* The latest backup that is whole says whose the folder is. */
static int refuse_other_owner(const struct backup_folder *folder, const char *cluster,
                              struct findings *findings)
{
    for (size_t i = folder->count; i-- > 0;) {
        AUTO_RECORD(backup_manifest) manifest = {0};
        AUTO_FINDINGS struct findings found = {0};
        bool is_whole = backup_folder_load(folder, folder->numbers[i], &manifest, &found) == 0;

        if (is_whole && text_equal(manifest.settings.name, cluster))
            return 0;
        if (is_whole)
            findings_error(&found, FINDING_BACKUP_FOLDER_UNFIT, folder->path,
                           "it holds the backups of cluster %s", manifest.settings.name);
        if (is_whole || findings_find(&found, FINDING_BACKUP_TOO_NEW)) {
            findings_move(findings, &found);
            return -1;
        }
    }
    return 0;
}

int backup_folder_claim(struct backup_folder *folder, const char *path, const char *cluster,
                        struct findings *findings)
{
    if (folder_make(path, 0700) < 0 || !(folder->path = realpath(path, NULL)))
        return findings_errno(findings, NULL, "cannot create %s", path);
    if (refuse_other_files(folder->path, findings) < 0 ||
        make_private(folder->path, findings) < 0 || lock_and_list(folder, true, findings) < 0 ||
        refuse_other_owner(folder, cluster, findings) < 0)
        return -1;
    AUTO_FREE char *images = backup_image_path(folder, "");

    if (backup_folder_begin_draft(folder, findings) < 0)
        return -1;
    return folder_make(images, 0700) < 0
               ? findings_errno(findings, NULL, "cannot create %s", images)
               : 0;
}

int backup_folder_open(struct backup_folder *folder, const char *path, unsigned *number,
                       struct findings *findings)
{
    AUTO_FREE char *manifest = text_format("%s/" MANIFEST_NAME, path);

    if (!(folder->path = realpath(path, NULL)))
        return findings_errno(findings, NULL, "cannot read %s", path);
    char *last = strrchr(folder->path, '/');

    if (file_exists(manifest) && number_named(last + 1)) {
        *number = *number ? *number : number_named(last + 1);
        last[last == folder->path] = '\0';
    }
    if (lock_and_list(folder, false, findings) < 0)
        return -1;
    for (size_t i = folder->count; i-- > 0;) {
        *number = *number ? *number : folder->numbers[i];
        if (*number == folder->numbers[i])
            return 0;
    }
    if (folder->count)
        finding_fix(findings_error(findings, FINDING_BACKUP_FOLDER_UNFIT, folder->path,
                                   "it holds no backup %u", *number),
                    "see which it holds, with --list");
    else
        finding_fix(findings_error(findings, FINDING_BACKUP_FOLDER_UNFIT, folder->path,
                                   "it holds no backup that is whole"),
                    "name the folder that vfloom backup --to was given");
    return -1;
}

/* As sha256sum prints it. NULL if a file cannot be read. */
static char *sum_up(const struct backup_folder *folder, unsigned number)
{
    AUTO_FREE char *manifest = backup_path(folder, number, MANIFEST_NAME);
    AUTO_FREE char *description = backup_path(folder, number, BACKUP_DESCRIPTION);
    AUTO_FREE char *first = file_sha256(manifest), *second = file_sha256(description);

    return first && second
               ? text_format("%s  " MANIFEST_NAME "\n%s  " BACKUP_DESCRIPTION "\n", first, second)
               : NULL;
}

int backup_folder_load(const struct backup_folder *folder, unsigned number,
                       struct backup_manifest *manifest, struct findings *findings)
{
    AUTO_FREE char *where = backup_path(folder, number, NULL);
    AUTO_FREE char *path = backup_path(folder, number, MANIFEST_NAME);
    AUTO_FREE char *text = file_read(path, LARGEST_MANIFEST, NULL);

    if (!text) {
        findings_error(findings, FINDING_BACKUP_DAMAGED, where,
                       "its " MANIFEST_NAME " cannot be read: %s", strerror(errno));
        return -1;
    }
    if (backup_manifest_parse(manifest, text, where, findings) < 0)
        return -1;
    AUTO_FREE char *sums_path = backup_path(folder, number, SUMS_NAME);
    AUTO_FREE char *stored = file_read(sums_path, LARGEST_MANIFEST, NULL);
    AUTO_FREE char *sums = sum_up(folder, number);

    if (sums && text_equal(sums, stored))
        return 0;
    finding_fix(findings_error(findings, FINDING_BACKUP_DAMAGED, where,
                               "its " MANIFEST_NAME " and " BACKUP_DESCRIPTION
                               " are not what its " SUMS_NAME " says"),
                "choose another with --number; or, if you edited the description, undo that there "
                "and name an edited copy with --file");
    return -1;
}

unsigned backup_folder_next_number(const struct backup_folder *folder)
{
    return folder->count ? folder->numbers[folder->count - 1] + 1 : 1;
}

static int put(const struct backup_folder *folder, const char *name, const char *text, size_t size)
{
    AUTO_FREE char *path = backup_path(folder, BACKUP_DRAFT, name);

    return file_replace(path, text, size, 0600);
}

int backup_folder_commit(struct backup_folder *folder, const struct backup_manifest *manifest,
                         const char *description, size_t description_size,
                         struct findings *findings)
{
    unsigned number = backup_folder_next_number(folder);
    AUTO_FREE char *draft = backup_path(folder, BACKUP_DRAFT, NULL);
    AUTO_FREE char *path = backup_path(folder, number, NULL);
    AUTO_FREE char *text =
        record_to_text(&backup_manifest_type, manifest, JSON_INDENT(1) | JSON_REAL_PRECISION(4));
    AUTO_FREE char *sums = NULL;

    if (put(folder, MANIFEST_NAME, text, strlen(text)) < 0 ||
        put(folder, BACKUP_DESCRIPTION, description, description_size) < 0 ||
        !(sums = sum_up(folder, BACKUP_DRAFT)) || put(folder, SUMS_NAME, sums, strlen(sums)) < 0 ||
        rename(draft, path) < 0 || file_sync_parent(path) < 0)
        return findings_errno(findings, NULL, "cannot write %s", path);
    *APPEND(folder->numbers, folder->count) = number;
    return 0;
}

int backup_folder_begin_draft(const struct backup_folder *folder, struct findings *findings)
{
    AUTO_FREE char *draft = backup_path(folder, BACKUP_DRAFT, NULL);

    if (folder_remove(draft) < 0 || folder_make(draft, 0700) < 0)
        return findings_errno(findings, NULL, "cannot create %s", draft);
    return 0;
}

void backup_folder_drop_draft(const struct backup_folder *folder)
{
    AUTO_FREE char *draft = backup_path(folder, BACKUP_DRAFT, NULL);

    folder_remove(draft);
}
