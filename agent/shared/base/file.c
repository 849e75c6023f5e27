#include "agent/shared/base/file.h"

#include "agent/shared/base/io.h"
#include "agent/shared/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ATTRIBUTE_LIMIT = 1 << 20
};

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

char *file_read(const char *path, size_t limit, size_t *size)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *content = NULL;
    size_t length = 0, capacity = 0;

    if (fd < 0)
        return NULL;
    for (;;) {
        if (length == capacity) {
            capacity = capacity ? 2 * capacity : 4096;
            content = xrealloc(content, capacity + 1, 1);
        }
        ssize_t got = read(fd, content + length, capacity - length);

        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return NULL;
        if (got > 0 && (length += (size_t)got) > limit) {
            errno = EFBIG;
            return NULL;
        }
    }
    content[length] = '\0';
    if (size)
        *size = length;
    return TAKE(content);
}

int file_sync_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *parent = slash ? xstrndup(path, (size_t)(slash - path) + 1) : xstrdup(".");
    AUTO_CLOSE int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd < 0 ? -1 : fsync(fd);
}

int file_replace(const char *path, const void *content, size_t size, mode_t mode)
{
    AUTO_FREE char *draft = text_format("%s.XXXXXX", path);
    AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);

    if (fd < 0)
        return -1;
    if (io_write_all(fd, content, size, DEADLINE_NEVER) < 0 || fchmod(fd, mode) < 0 ||
        fsync(fd) < 0 || rename(draft, path) < 0) {
        int saved = errno;

        unlink(draft);
        errno = saved;
        return -1;
    }
    return file_sync_parent(path);
}

static mode_t current_umask(void)
{
    mode_t mask = umask(077);

    umask(mask);
    return mask;
}

int file_deliver(const char *path, const void *content, size_t size, mode_t mode)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return file_replace(path, content, size, mode & ~current_umask());
    if (S_ISREG(status.st_mode))
        return file_replace(path, content, size, mode & status.st_mode);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, mode);

    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    if (S_ISREG(status.st_mode) && (fchmod(fd, mode & status.st_mode) < 0 || ftruncate(fd, 0) < 0))
        return -1;
    return io_write_all(fd, content, size, DEADLINE_NEVER);
}

int folder_make(const char *path, mode_t mode)
{
    AUTO_FREE char *part = text_format("%s/", path);

    if (!*path) {
        errno = ENOENT;
        return -1;
    }
    for (char *slash = strchr(part + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        bool last = !slash[strspn(slash, "/")];

        *slash = '\0';
        if (mkdir(part, last ? mode : 0755) < 0 && errno != EEXIST)
            return -1;
        *slash = '/';
    }
    /* With the slash, this fails for anything but a folder. */
    return access(part, F_OK);
}

int folder_list(const char *path, struct strings *names)
{
    DIR *folder = opendir(path);

    if (!folder)
        return -1;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            strings_add(names, entry->d_name);
    }
    closedir(folder);
    strings_sort(names);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int folder_remove(const char *path)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return errno == ENOENT ? 0 : -1;
    return nftw(path, remove_entry, 32, FTW_DEPTH | FTW_PHYS);
}

#define DECLARE_PATH_FROM(format)                                                                  \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    AUTO_FREE char *path = text_vformat(format, arguments);                                        \
    va_end(arguments)

char *attribute_read(const char *format, ...)
{
    DECLARE_PATH_FROM(format);
    char *content = file_read(path, ATTRIBUTE_LIMIT, NULL);

    return content ? text_trim(content) : NULL;
}

bool attribute_number(uint64_t *number, const char *format, ...)
{
    DECLARE_PATH_FROM(format);
    AUTO_FREE char *text = attribute_read("%s", path);

    return text && text_to_number(text, text_starts_with(text, "0x") ? 16 : 10, UINT64_MAX, number);
}

char *attribute_link(const char *format, ...)
{
    DECLARE_PATH_FROM(format);
    char target[PATH_MAX] = {0};

    if (readlink(path, target, sizeof target - 1) < 0)
        return NULL;
    const char *slash = strrchr(target, '/');

    return xstrdup(slash ? slash + 1 : target);
}

int attribute_write(const char *value, const char *format, ...)
{
    DECLARE_PATH_FROM(format);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);

    return fd < 0 || write(fd, value, strlen(value)) < 0 ? -1 : 0;
}
