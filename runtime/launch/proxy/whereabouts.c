#include "runtime/launch/proxy/whereabouts.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/proxy/blocked.h"
#include "runtime/launch/proxy/family.h"
#include "runtime/launch/proxy/rank.h"
#include "runtime/launch/stack/stack.h"
#include "runtime/mpi/core/where.h"

#include <unistd.h>

#define POLL_SECONDS 0.02

enum {
    POLL_LIMIT = 100,
    MOST_STACKS = 8,
    STATUS_FILE_LIMIT = 64 << 10,
};

/* Behind a wrapper, that is a child of the rank's first process. */
static pid_t speaker(const struct rank *rank)
{
    AUTO_FREE char *path = rank_stack_path(rank, STACK_PID_SUFFIX);
    uint64_t pid;

    if (rank->mpi_pid)
        return rank->mpi_pid;
    return attribute_number(&pid, "%s", path) && getpgid((pid_t)pid) == rank->pid ? (pid_t)pid
                                                                                  : rank->pid;
}

static bool handles(pid_t pid, int number)
{
    AUTO_FREE char *path = text_format("/proc/%d/status", pid);
    AUTO_FREE char *status = file_read(path, STATUS_FILE_LIMIT, NULL);
    const char *mask = status ? strstr(status, "SigCgt:") : NULL;

    return mask && (strtoull(mask + strlen("SigCgt:"), NULL, 16) >> (number - 1) & 1);
}

/* The outermost MPI function on the stack is the one that the program called. */
static char *call_on_stack(const char *stack)
{
    AUTO_STRINGS struct strings frames = {0};
    bool in_library = false;
    const char *call = NULL;

    if (!stack || !*stack)
        return NULL;
    strings_split(&frames, stack, "\n");
    for (size_t i = 0; i < frames.count; i++) {
        const char *tab = strrchr(frames.items[i], '\t'), *symbol = tab ? tab + 1 : "";

        in_library |= strstr(frames.items[i], "/libmpi") != NULL;
        if (text_starts_with(symbol, "MPI_") || text_starts_with(symbol, "PMPI_"))
            call = symbol + (*symbol == 'P');
    }
    return xstrdup(call ? call : in_library ? "an MPI call" : "none");
}

static const char *state_of(const struct rank *rank)
{
    char state = family_state_of(speaker(rank));

    if (rank->end.finalized)
        return "past MPI_Finalize";
    if (state == 'T')
        return "stopped by a signal";
    if (state == 't')
        return "stopped by a debugger";
    if (rank->in_barrier)
        return "waiting for every rank to start or finalize MPI";
    if (state == 'D')
        return "blocked in the kernel";
    if (!rank->end.joined && (rank->proxy->joined || rank->app->linkage.mpi != MPI_UNKNOWN))
        return "not yet in MPI_Init";
    return state == 'R' ? "running" : "asleep";
}

static void answer(struct proxy *proxy)
{
    AUTO_RECORD(whereabouts) all = {0};
    unsigned stacks = 0;

    for (unsigned i = 0; i < proxy->started; i++) {
        struct rank *rank = &proxy->ranks[i];

        if (!rank->pid)
            continue;
        struct rank_place *place = APPEND(all.places, all.count);
        AUTO_FREE char *path = rank_stack_path(rank, STACK_ASKED_SUFFIX);
        AUTO_FREE char *stack = file_read(path, STACK_FILE_LIMIT, NULL);

        *place = rank->where;
        rank->where = (struct rank_place){0};
        if (!place->call)
            place->call = call_on_stack(stack);
        if (text_equal(place->call, "none") && stacks++ < MOST_STACKS)
            place->stack = TAKE(stack);
        if (!rank->end.joined && text_equal(place->call, "none"))
            free(TAKE(place->call));
        place->rank = rank->number;
        place->state = xstrdup(state_of(rank));
    }
    channel_send_record(&proxy->channel, FRAME_WHERE, 0, &whereabouts_type, &all);
}

static bool is_awaited(const struct rank *rank)
{
    AUTO_FREE char *path = rank_stack_path(rank, STACK_ASKED_SUFFIX);

    return rank->pid &&
           ((rank->asked_call && !rank->where.call) || (rank->asked_stack && !file_exists(path)));
}

WATCHER_CALLBACK(on_poll, ev_timer)
{
    struct proxy *proxy = watcher->data;
    bool awaited = false;

    for (unsigned i = 0; !awaited && i < proxy->started; i++)
        awaited = is_awaited(&proxy->ranks[i]);
    if (awaited && ++proxy->where_polls < POLL_LIMIT)
        return;
    ev_timer_stop(proxy->loop, watcher);
    answer(proxy);
}

static void ask(struct rank *rank, bool job_goes_on)
{
    AUTO_FREE char *path = rank_stack_path(rank, STACK_ASKED_SUFFIX);
    pid_t pid = speaker(rank);
    bool may_ask = rank->pid && !rank->end.finalized && !(job_goes_on && blocked_in_sleep(pid));

    unlink(path);
    rank_place_clear(&rank->where);
    rank->where = (struct rank_place){0};
    /* Unhandled, a question would kill. A library's helper thread has the wrong stack. The stack is
     * asked for first, or it might show the handler of the other question. */
    rank->asked_stack = may_ask && rank->app->has_stack_library && handles(pid, STACK_ASK_SIGNAL) &&
                        tgkill(pid, pid, STACK_ASK_SIGNAL) == 0;
    rank->asked_call = may_ask && rank->end.confirmed && handles(pid, WHERE_SIGNAL) &&
                       kill(pid, WHERE_SIGNAL) == 0;
}

void whereabouts_ask(struct proxy *proxy, bool job_goes_on)
{
    for (unsigned i = 0; i < proxy->started; i++)
        ask(&proxy->ranks[i], job_goes_on);
    ev_timer_stop(proxy->loop, &proxy->where_poll);
    proxy->where_polls = 0;
    watch_time(proxy->loop, &proxy->where_poll, POLL_SECONDS, POLL_SECONDS, on_poll, proxy);
}
