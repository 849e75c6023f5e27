/* Descriptions that come through a pipe or a descriptor, as with -f <(...) or -f /dev/stdin. */
#pragma once

#include <stdbool.h>

/* Whether the path names one of this process's descriptors, and so lies in no folder. */
bool description_is_descriptor(const char *path);

/* A path at which this process and its children can read the description any number of times: the
 * path itself for an ordinary file, and otherwise that of a copy in memory, which the first call
 * makes. Returns NULL with errno. Not for threads. */
const char *description_lasting_path(const char *path);
