#include "runtime/launch/proxy/leftovers.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/proxy/family.h"

#include <sys/stat.h>
#include <sys/wait.h>

enum {
    MOST_NAMES = 8
};

/* The proxy is a subreaper, so all that is left descends from a child of its own. */
bool leftovers_exist(void)
{
    siginfo_t child;

    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static bool is_rank(pid_t pid, const void *context)
{
    const struct proxy *proxy = context;

    for (unsigned i = 0; i < proxy->count; i++) {
        if (proxy->ranks[i].pid == pid)
            return true;
    }
    return false;
}

static bool holds_any(pid_t pid, const struct strings *pipes)
{
    AUTO_FREE char *folder = text_format("/proc/%d/fd", pid);
    AUTO_STRINGS struct strings descriptors = {0};

    folder_list(folder, &descriptors);
    for (size_t i = 0; i < descriptors.count; i++) {
        AUTO_FREE char *target = attribute_link("%s/%s", folder, descriptors.items[i]);

        if (target && strings_contain(pipes, target))
            return true;
    }
    return false;
}

/* Of those that hold one of `pipes`, or of all for NULL. Returns NULL if there is none. */
static char *list_names(const struct proxy *proxy, const struct strings *pipes)
{
    struct family family = family_list(is_rank, proxy);
    AUTO_FREE struct relative *members = family.members;
    AUTO_STRINGS struct strings names = {0};

    for (size_t i = 0; i < family.count && names.count <= MOST_NAMES; i++) {
        if (members[i].state != 'Z' && !strings_contain(&names, members[i].name) &&
            (!pipes || holds_any(members[i].pid, pipes)))
            strings_add(&names, names.count < MOST_NAMES ? members[i].name : "and more");
    }
    return names.count ? strings_join(&names, ", ") : NULL;
}

static void send_findings(struct proxy *proxy, const struct findings *findings)
{
    channel_send_record(&proxy->channel, FRAME_FAULTS, 0, &findings_array_type, findings);
}

void leftovers_report_waiting(struct proxy *proxy)
{
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_STRINGS struct strings pipes = {0};
    struct stat status;

    for (unsigned i = 0; i < proxy->count * 2; i++) {
        if (fstat(proxy->ranks[i / 2].streams[i % 2].watcher.fd, &status) == 0)
            strings_addf(&pipes, "pipe:[%ju]", (uintmax_t)status.st_ino);
    }
    AUTO_FREE char *names = list_names(proxy, &pipes);

    findings_warning(&findings, FINDING_OUTPUT_HELD, proxy->name,
                     "the ranks have ended; waiting for what still holds their output: %s",
                     names ? names : "a process that is not the job's");
    send_findings(proxy, &findings);
}

void leftovers_report_killing(struct proxy *proxy)
{
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_FREE char *names = leftovers_exist() ? list_names(proxy, NULL) : NULL;

    if (!names)
        return;
    findings_warning(&findings, FINDING_PROCESS_KILLED, proxy->name,
                     "killed what the ranks left running: %s", names);
    send_findings(proxy, &findings);
}
