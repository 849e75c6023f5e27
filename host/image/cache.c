#include "host/image/cache.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/text.h"
#include "host/image/step.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SYSTEM_CACHE "/var/cache/vfloom"

enum {
    KEY_DIGITS = 16,
    ENTRIES_KEPT = 2,
    /* Whoever was given a path has this long to copy or link it. */
    GRACE_SECONDS = 3600,
    LOCK_SECONDS = 3600
};

static void list_roots(struct strings *roots)
{
    const char *chosen = getenv("VFLOOM_CACHE"), *personal = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");

    if (chosen && *chosen) {
        strings_add(roots, chosen);
        return;
    }
    strings_add(roots, SYSTEM_CACHE);
    if (personal && *personal == '/')
        strings_addf(roots, "%s/vfloom", personal);
    else if (home && *home == '/')
        strings_addf(roots, "%s/.cache/vfloom", home);
}

static char *entry_name(const struct cache_item *item)
{
    return text_format("%s-%.*s", item->kind, KEY_DIGITS, item->key.text);
}

char *cache_find(const struct cache_item *item)
{
    AUTO_FREE char *name = entry_name(item);
    AUTO_STRINGS struct strings roots = {0};

    list_roots(&roots);
    for (size_t i = 0; i < roots.count; i++) {
        AUTO_FREE char *path = text_format("%s/%s", roots.items[i], name);

        if (access(path, R_OK | X_OK) == 0) {
            /* Marks it as used, where we may. */
            utimensat(AT_FDCWD, path, NULL, 0);
            return realpath(path, NULL);
        }
    }
    return NULL;
}

static char *writable_root(struct findings *findings)
{
    AUTO_STRINGS struct strings roots = {0};

    list_roots(&roots);
    for (size_t i = 0; i < roots.count; i++) {
        if (folder_make(roots.items[i], 0755) == 0 && access(roots.items[i], W_OK) == 0)
            return realpath(roots.items[i], NULL);
    }
    findings_errno(findings, NULL, "cannot write to the cache %s", roots.items[roots.count - 1]);
    finding_fix(findings->items[findings->count - 1],
                "set VFLOOM_CACHE to a folder that you can write to");
    return NULL;
}

/* One lock for each kind, since pruning looks at all of a kind's entries. */
static int lock_kind(const char *root, const char *kind, struct findings *findings)
{
    AUTO_FREE char *path = text_format("%s/.%s.lock", root, kind);
    struct deadline deadline = deadline_in(LOCK_SECONDS);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK || !deadline_pause(deadline, 0.2))
            close_descriptor(&fd);
        else
            progress_update("waiting for the %s image, which is being built", kind);
    }
    progress_clear();
    return fd >= 0 ? fd : findings_errno(findings, NULL, "cannot lock %s", path);
}

/* A build that was killed may have left /dev or /proc mounted in its tree. */
static int remove_work(const char *work, struct findings *findings)
{
    if (!file_exists(work))
        return 0;
    return step_run("tidying the cache", ARGV("rm", "-rf", "--one-file-system", work), findings);
}

static char *work_folder(const char *root, const char *kind)
{
    return text_format("%s/.%s.work", root, kind);
}

static time_t last_use(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_mtime : 0;
}

static void list_entries(const char *root, const char *kind, struct strings *paths)
{
    AUTO_STRINGS struct strings names = {0};
    AUTO_FREE char *start = text_format("%s-", kind);

    folder_list(root, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *key = names.items[i] + strlen(start);

        if (text_starts_with(names.items[i], start) && strlen(key) == KEY_DIGITS &&
            strspn(key, "0123456789abcdef") == KEY_DIGITS)
            strings_addf(paths, "%s/%s", root, names.items[i]);
    }
}

/* Renames it first, so that nobody finds half an entry. */
static int remove_entry(const char *path, const char *work, struct findings *findings)
{
    if (rename(path, work) < 0)
        return findings_errno(findings, NULL, "cannot remove %s", path);
    return remove_work(work, findings);
}

static void prune(const char *root, const struct cache_item *item, const char *work)
{
    AUTO_STRINGS struct strings paths = {0};
    AUTO_FINDINGS struct findings ignored = {0};
    unsigned kept = item->kept ? item->kept : ENTRIES_KEPT;

    list_entries(root, item->kind, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        time_t used = last_use(paths.items[i]);
        size_t newer = 0;

        for (size_t j = 0; j < paths.count; j++)
            newer += last_use(paths.items[j]) > used;
        if (newer >= kept && time(NULL) - used > GRACE_SECONDS)
            remove_entry(paths.items[i], work, &ignored);
    }
}

static int sync_entry(const char *entry)
{
    AUTO_STRINGS struct strings names = {0};

    if (folder_list(entry, &names) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = text_format("%s/%s", entry, names.items[i]);
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

        if (fd < 0 || fsync(fd) < 0)
            return -1;
    }
    return 0;
}

static int remove_kind(const char *root, const char *kind, const char *work,
                       struct findings *findings)
{
    AUTO_STRINGS struct strings paths = {0};

    list_entries(root, kind, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        if (remove_entry(paths.items[i], work, findings) < 0)
            return -1;
    }
    return 0;
}

static int build_in(const char *root, const char *work, const char *path,
                    const struct cache_item *item, struct findings *findings)
{
    AUTO_FREE char *entry = text_format("%s/entry", work);
    AUTO_FREE char *scratch = text_format("%s/scratch", work);
    AUTO_FREE char *former = text_format("%s/former", work);

    if (mkdir(work, 0755) < 0 || mkdir(entry, 0755) < 0 || mkdir(scratch, 0755) < 0)
        return findings_errno(findings, NULL, "cannot create %s", work);
    if (item->build(entry, scratch, item->context, findings) < 0 ||
        (item->renews && remove_kind(root, item->kind, former, findings) < 0))
        return -1;
    if (sync_entry(entry) < 0 || rename(entry, path) < 0)
        return findings_errno(findings, NULL, "cannot store %s", path);
    return 0;
}

static char *build_entry(const struct cache_item *item, struct findings *findings)
{
    AUTO_FREE char *root = writable_root(findings);
    AUTO_CLOSE int lock = root ? lock_kind(root, item->kind, findings) : -1;

    if (lock < 0)
        return NULL;

    AUTO_FREE char *name = entry_name(item);
    AUTO_FREE char *path = text_format("%s/%s", root, name);
    AUTO_FREE char *work = work_folder(root, item->kind);

    if (!item->renews && file_exists(path))
        return TAKE(path);
    if (remove_work(work, findings) < 0)
        return NULL;

    int status = build_in(root, work, path, item, findings);

    if (remove_work(work, findings) < 0 || status < 0)
        return NULL;
    prune(root, item, work);
    return TAKE(path);
}

char *cache_ensure(const struct cache_item *item, struct findings *findings)
{
    char *path = item->renews ? NULL : cache_find(item);

    if (path)
        return path;
    if (item->root_command && geteuid() != 0) {
        finding_fix(findings_error(findings, FINDING_IMAGE_MISSING, NULL,
                                   "the %s image is not built yet, and only root can build it",
                                   item->kind),
                    "run: sudo %s", item->root_command);
        return NULL;
    }
    return build_entry(item, findings);
}

int cache_forget(const char *kind, struct findings *findings)
{
    AUTO_FREE char *root = writable_root(findings);
    AUTO_CLOSE int lock = root ? lock_kind(root, kind, findings) : -1;

    if (lock < 0)
        return -1;

    AUTO_FREE char *work = work_folder(root, kind);

    return remove_work(work, findings) < 0 ? -1 : remove_kind(root, kind, work, findings);
}

int cache_record_digest(const char *entry, const char *name, struct findings *findings)
{
    AUTO_FREE char *path = text_format("%s/%s", entry, name);
    AUTO_FREE char *record = text_format("%s.sha256", path);
    struct digest_text digest;

    if (digest_of_file(path, &digest) < 0 ||
        file_replace(record, digest.text, strlen(digest.text), 0644) < 0)
        return findings_errno(findings, NULL, "cannot record the digest of %s", path);
    return 0;
}

char *cache_recorded_digest(const char *entry, const char *name)
{
    return attribute_read("%s/%s.sha256", entry, name);
}
