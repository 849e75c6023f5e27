#include "runtime/launch/proxy/reaper.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/proxy/family.h"
#include "runtime/launch/proxy/proxy.h"
#include "runtime/launch/stack/stack.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SWEEP_SECONDS = 10
};

/* Only children: their ids cannot be reused until we reap them. Their children then become ours. */
static void kill_children(void)
{
    struct family family = family_list(NULL, NULL);

    for (size_t i = 0; i < family.count && family.members[i].parent == getpid(); i++)
        kill(family.members[i].pid, SIGKILL);
    free(family.members);
}

static bool children_remain(void)
{
    pid_t reaped;

    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return reaped == 0;
}

static void remove_segments(const char *scratch)
{
    AUTO_STRINGS struct strings names = {0};

    folder_list(scratch, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (text_starts_with(names.items[i], SEGMENT_NOTE_PREFIX))
            shm_unlink(names.items[i] + strlen(SEGMENT_NOTE_PREFIX));
    }
}

void reaper_sweep(const char *scratch)
{
    struct deadline deadline = deadline_in(SWEEP_SECONDS);

    while (children_remain()) {
        kill_children();
        if (!deadline_pause(deadline, 0.005))
            break;
    }
    remove_segments(scratch);
    folder_remove(scratch);
}

/* In memory if possible, since other MPIs are told to keep their shared segments there. */
static char *make_scratch(void)
{
    const char *const parents[] = {"/dev/shm", getenv("TMPDIR"), "/tmp"};

    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        AUTO_FREE char *path = parents[i] ? text_format("%s/vfloom-job.XXXXXX", parents[i]) : NULL;

        if (path && mkdtemp(path))
            return TAKE(path);
    }
    return NULL;
}

int reaper_run(void)
{
    AUTO_FREE char *scratch = make_scratch();
    pid_t reaper = getpid();

    /* Batch systems send these to all of a job's processes, to warn the ranks of its time limit. */
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t proxy = scratch ? fork() : -1;

    if (proxy < 0) {
        perror(scratch ? "vfloom-mpiexec: cannot start a process"
                       : "vfloom-mpiexec: cannot make a folder in /dev/shm or /tmp");
        if (scratch)
            folder_remove(scratch);
        return EXIT_FINDING;
    }
    if (proxy == 0) {
        /* Out of reach of whoever kills the reaper's group. */
        setsid();
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        prctl(PR_SET_PDEATHSIG, SIGHUP);
        if (getppid() == reaper)
            proxy_run(scratch);
        reaper_sweep(scratch);
        return EXIT_FINE;
    }
    int status = process_wait(proxy, DEADLINE_NEVER);

    if (status > 128)
        fprintf(stderr, "vfloom's proxy on the node died: %s\n", strsignal(status - 128));
    reaper_sweep(scratch);
    return status;
}
