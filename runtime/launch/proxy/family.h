/* This process's descendants, from /proc. */
#pragma once

#include "agent/shared/base/strings.h"

#include <sys/types.h>

struct relative {
    pid_t pid, parent;
    char state; /* the kernel's letter, such as R, T or Z */
    char name[16];
};

struct family {
    struct relative *members; /* each comes after its parent */
    size_t count;
};

/* Leaves out the processes for which `prunes` (optional) is true, with all of their own. The caller
 * frees the members. */
struct family family_list(bool (*prunes)(pid_t pid, const void *context), const void *context);
/* The state of any process, or 0 if it is gone. */
char family_state_of(pid_t pid);
