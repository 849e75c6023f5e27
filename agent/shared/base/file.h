/* Files, folders and sysfs attributes. Failures return -1 or NULL with errno; callers free text. */
#pragma once

#include "agent/shared/base/strings.h"

#include <stdint.h>
#include <sys/types.h>

bool file_exists(const char *path);
/* Ends in a NUL that *size (optional) does not count. EFBIG past the limit. */
char *file_read(const char *path, size_t limit, size_t *size);
/* After a crash at any moment the path holds either all of the old content or all of the new. */
int file_replace(const char *path, const void *content, size_t size, mode_t mode);
/* For a path that the user named for a result. A link, pipe or device, such as /dev/stdout, is
 * written through and never replaced; anything else is as for file_replace. The mode is the most
 * that is allowed: a new file gets it less the umask, and one that exists gains no permission. */
int file_deliver(const char *path, const void *content, size_t size, mode_t mode);
/* Makes a rename or removal in the folder of path survive a crash. */
int file_sync_parent(const char *path);

/* With its parents. */
int folder_make(const char *path, mode_t mode);
/* Adds the entries' names, sorted, without . and .. */
int folder_list(const char *path, struct strings *names);
/* Follows no link. A missing path is fine. */
int folder_remove(const char *path);

/* Each of these takes its path as a printf format. */
char *attribute_read(const char *format, ...) PRINTF(1);
/* Decimal, or hexadecimal after 0x. */
bool attribute_number(uint64_t *number, const char *format, ...) PRINTF(2);
/* The last part of a link's target. */
char *attribute_link(const char *format, ...) PRINTF(1);
int attribute_write(const char *value, const char *format, ...) PRINTF(2);
