#include "agent/data/description/piped.h"

#include "agent/data/description/description.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/io.h"
#include "agent/shared/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool description_is_descriptor(const char *path)
{
    return text_equal(path, "/dev/stdin") || text_starts_with(path, "/dev/fd/") ||
           text_starts_with(path, "/proc/self/fd/");
}

/* Returns a descriptor that children inherit, and that is none of their standard streams. */
static int copy_to_memory(const char *path)
{
    size_t size;
    AUTO_FREE char *text = file_read(path, DESCRIPTION_LARGEST_FILE, &size);
    AUTO_CLOSE int copy = text ? memfd_create("description", MFD_CLOEXEC) : -1;

    if (copy < 0 || io_write_all(copy, text, size, DEADLINE_NEVER) < 0)
        return -1;
    return fcntl(copy, F_DUPFD, STDERR_FILENO + 1);
}

const char *description_lasting_path(const char *path)
{
    /* A command has one description. A failure is kept too, as it has used up part of the pipe. */
    static char *original, copy[32];
    static int error;
    struct stat status;

    if (!original || !text_equal(original, path)) {
        if (!description_is_descriptor(path) &&
            (stat(path, &status) < 0 || S_ISREG(status.st_mode)))
            return path;
        int fd = copy_to_memory(path);

        error = fd < 0 ? errno : 0;
        snprintf(copy, sizeof copy, "/proc/self/fd/%d", fd);
        free(original);
        original = xstrdup(path);
    }
    errno = error;
    return error ? NULL : copy;
}
