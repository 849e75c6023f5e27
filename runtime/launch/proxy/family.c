#include "runtime/launch/proxy/family.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* The line is "PID (NAME) STATE PARENT ...", and the name may hold anything. */
static bool read_process(pid_t pid, struct relative *process)
{
    AUTO_FREE char *line = attribute_read("/proc/%d/stat", pid);
    const char *name = line ? strchr(line, '(') : NULL, *end = name ? strrchr(name, ')') : NULL;

    if (!end || strlen(end) <= strlen(") S "))
        return false;
    *process = (struct relative){
        .pid = pid, .parent = (pid_t)strtol(end + strlen(") S "), NULL, 10), .state = end[2]};
    snprintf(process->name, sizeof process->name, "%.*s", (int)(end - name - 1), name + 1);
    return true;
}

char family_state_of(pid_t pid)
{
    struct relative process = {0};

    read_process(pid, &process);
    return process.state;
}

struct family family_list(bool (*prunes)(pid_t pid, const void *context), const void *context)
{
    AUTO_STRINGS struct strings names = {0};
    AUTO_FREE struct relative *all = NULL;
    struct family family = {0};
    size_t count = 0;

    folder_list("/proc", &names);
    for (size_t i = 0; i < names.count; i++) {
        struct relative process;
        uint64_t pid;

        if (text_to_number(names.items[i], 10, INT_MAX, &pid) && (pid_t)pid != getpid() &&
            read_process((pid_t)pid, &process))
            *APPEND(all, count) = process;
    }
    for (size_t next = 0; next <= family.count; next++) {
        pid_t parent = next ? family.members[next - 1].pid : getpid();

        for (size_t i = 0; i < count; i++) {
            if (all[i].parent == parent && !(prunes && prunes(all[i].pid, context)))
                *APPEND(family.members, family.count) = all[i];
        }
    }
    return family;
}
