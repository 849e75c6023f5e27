#include "runtime/launch/proxy/rank.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/common/environment.h"
#include "runtime/launch/proxy/input.h"
#include "runtime/launch/proxy/pmi.h"
#include "runtime/launch/proxy/pmix.h"
#include "runtime/launch/proxy/profile.h"
#include "runtime/launch/proxy/streams.h"
#include "runtime/launch/stack/stack.h"
#include "runtime/mpi/core/where.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* For each of a rank's descriptors, our end and the rank's. */
enum {
    INPUT,
    OUTPUT,
    ERRORS,
    PMI,
    DESCRIPTORS
};
struct ends {
    int ours[DESCRIPTORS], theirs[DESCRIPTORS];
};

void rank_prepare(struct rank *rank, struct proxy *proxy, struct node_app *app, unsigned number,
                  unsigned local_number)
{
    *rank =
        (struct rank){.proxy = proxy, .app = app, .number = number, .local_number = local_number};
    rank->streams[0].watcher.fd = rank->streams[1].watcher.fd = rank->pmi.fd = rank->input.fd = -1;
}

void rank_clear(struct rank *rank)
{
    streams_close(rank);
    rank_input_close(rank);
    pmi_close(rank);
    buffer_clear(&rank->last_output);
    free(rank->awaited_attribute);
    rank_place_clear(&rank->where);
    rank_end_clear(&rank->end);
}

char *rank_stack_path(const struct rank *rank, const char *suffix)
{
    return text_format("%s/stack.%u%s", rank->proxy->scratch, rank->number, suffix);
}

static bool left_stack_file(const struct rank *rank, const char *suffix)
{
    AUTO_FREE char *path = rank_stack_path(rank, suffix);

    return file_exists(path);
}

static pid_t noted_pid(const struct rank *rank, const char *suffix, int *signal)
{
    AUTO_FREE char *path = rank_stack_path(rank, suffix);
    AUTO_FREE char *note = file_read(path, STACK_FILE_LIMIT, NULL);
    char *rest;
    pid_t pid = (pid_t)strtol(note ? note : "", &rest, 10);

    *signal = (int)strtol(rest, NULL, 10);
    return pid;
}

/* The signal of which the rank's MPI process died, or 0. A helper that it started may crash too,
 * and leaves the same files. */
static int crash_signal(const struct rank *rank)
{
    int signal, unused;
    pid_t crashed = noted_pid(rank, STACK_CRASHED_SUFFIX, &signal);
    bool is_wrapped = rank->app->linkage.mpi == MPI_UNKNOWN && rank->mpi_pid != rank->pid;

    return crashed == rank->pid || crashed == rank->mpi_pid ||
                   (is_wrapped && crashed == noted_pid(rank, STACK_PID_SUFFIX, &unused))
               ? signal
               : 0;
}

static void report_end(struct rank *rank)
{
    AUTO_FREE char *stack_path = rank_stack_path(rank, "");

    if (rank->reported)
        return;
    rank->reported = true;
    streams_drain(rank);
    rank->end.expected = rank->app->linkage.mpi != MPI_UNKNOWN && !rank->app->has_stack_library;
    rank->end.singleton = rank->proxy->size > 1 && !rank->end.joined &&
                          left_stack_file(rank, STACK_INITIALIZED_SUFFIX);
    if (rank->end.signal || rank->end.exit_code || !rank->end.finalized) {
        rank->end.last_output = xstrdup(rank->last_output.bytes);
        if (crash_signal(rank))
            rank->end.stack = file_read(stack_path, STACK_FILE_LIMIT, NULL);
    }
    if (rank->proxy->job.profiles)
        profile_send(rank);
    channel_send_record(&rank->proxy->channel, FRAME_RANK_ENDED, rank->number, &rank_end_type,
                        &rank->end);
}

void rank_joined(struct rank *rank)
{
    rank->end.joined = true;
    rank->end.finalized = false; /* a script may run one MPI program after another */
    if (!rank->proxy->joined)
        channel_tell(&rank->proxy->channel, FRAME_JOINED, 0);
    rank->proxy->joined = true;
}

void rank_aborted(struct rank *rank, int exit_code, const char *message)
{
    if (rank->reported)
        return;
    streams_drain(rank);
    if (message && *message && !strstr(buffer_text(&rank->last_output), message)) {
        buffer_add(&rank->last_output, "\n", 1);
        buffer_add(&rank->last_output, message, strlen(message));
    }
    rank->end.aborted = true;
    rank->end.exit_code = exit_code;
    rank->end.stopped = rank->proxy->ending;
    report_end(rank);
}

void rank_could_not_start(struct rank *rank, int error)
{
    AUTO_FINDINGS struct findings findings = {0};
    struct finding *finding =
        findings_error(&findings, error == ENOENT ? FINDING_PROGRAM_MISSING : FINDING_SYSTEM_ERROR,
                       NULL, "cannot start %s: %s", rank->app->path, strerror(error));

    if (error == ENOENT)
        finding_fix(finding, "install the interpreter that the program names in its first line or "
                             "its ELF header");
    else if (error == EAGAIN)
        finding_fix(finding, "raise the limit on processes (ulimit -u), or run fewer ranks here");
    findings_clear(&rank->end.findings);
    findings_move(&rank->end.findings, &findings);
}

static uint64_t count_oom_kills(void)
{
    AUTO_FREE char *counters = file_read("/proc/vmstat", 1 << 20, NULL);
    const char *line = counters ? strstr(counters, "\noom_kill ") : NULL;

    return line ? strtoull(line + strlen("\noom_kill "), NULL, 10) : 0;
}

static int open_pipe(int *reader, int *writer)
{
    int fds[2];

    if (pipe2(fds, O_CLOEXEC) < 0)
        return -1;
    *reader = fds[0];
    *writer = fds[1];
    return 0;
}

static int open_ends(const struct rank *rank, struct ends *ends)
{
    int pair[2];

    if (rank_input_is_wanted(rank))
        open_pipe(&ends->theirs[INPUT], &ends->ours[INPUT]);
    else
        ends->theirs[INPUT] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (ends->theirs[INPUT] < 0 || open_pipe(&ends->ours[OUTPUT], &ends->theirs[OUTPUT]) < 0 ||
        open_pipe(&ends->ours[ERRORS], &ends->theirs[ERRORS]) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    ends->ours[PMI] = pair[0];
    ends->theirs[PMI] = pair[1];
    /* To learn which process speaks. */
    return setsockopt(pair[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
}

/* Slurm numbered the proxy, as the one task of its step, or else the batch script. A program that
 * believed it would take every rank for the first. */
static void renumber_for_slurm(const struct rank *rank, struct strings *environment)
{
    const struct proxy *proxy = rank->proxy;
    const struct {
        const char *name;
        unsigned value;
    } numbers[] = {
        {"SLURM_PROCID", rank->number},      {"SLURM_LOCALID", rank->local_number},
        {"SLURM_NODEID", proxy->node.index}, {"SLURM_NTASKS", proxy->size},
        {"SLURM_NPROCS", proxy->size},       {"SLURM_NTASKS_PER_NODE", proxy->count},
        {"SLURM_NNODES", proxy->node_count},
    };

    if (!environment_get(environment, "SLURM_PROCID"))
        return;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (environment_get(environment, numbers[i].name) &&
            !environment_get(&rank->app->described->environment, numbers[i].name))
            environment_set(environment, numbers[i].name, "%u", numbers[i].value);
    }
}

static void build_environment(const struct rank *rank, int pmi_fd, struct strings *environment)
{
    const struct proxy *proxy = rank->proxy;
    const unsigned *within = rank->first_cpu.within;

    strings_extend(environment, strings_vector(&rank->app->environment));
    environment_set(environment, "PMI_FD", "%d", pmi_fd);
    environment_set(environment, "PMI_RANK", "%u", rank->number);
    environment_set(environment, "PMI_SIZE", "%u", proxy->size);
    environment_set(environment, "MPI_LOCALRANKID", "%u", rank->local_number);
    environment_set(environment, "MPI_LOCALNRANKS", "%u", proxy->count);
    renumber_for_slurm(rank, environment);
    environment_set(environment, PLACE_VARIABLE, "%u,%u,%u", within[LEVEL_PACKAGE],
                    within[LEVEL_NUMA], within[LEVEL_L3]);
    if (rank->app->has_stack_library) {
        AUTO_FREE char *path = rank_stack_path(rank, "");

        environment_set(environment, STACK_FILE_VARIABLE, "%s", path);
    }
    if (proxy->job.profiles) {
        AUTO_FREE char *path = rank_stack_path(rank, PROFILE_SUFFIX);

        environment_set(environment, PROFILE_FILE_VARIABLE, "%s", path);
    }
    if (proxy->pmix)
        pmix_add_variables(proxy->pmix, rank, environment);
    /* Scripts written for Open MPI's own launcher read these. */
    if (proxy->pmix || rank->app->may_wrap) {
        environment_set(environment, "OMPI_COMM_WORLD_RANK", "%u", rank->number);
        environment_set(environment, "OMPI_COMM_WORLD_SIZE", "%u", proxy->size);
        environment_set(environment, "OMPI_COMM_WORLD_LOCAL_RANK", "%u", rank->local_number);
        environment_set(environment, "OMPI_COMM_WORLD_NODE_RANK", "%u", rank->local_number);
        environment_set(environment, "OMPI_COMM_WORLD_LOCAL_SIZE", "%u", proxy->count);
    }
}

/* libpmix has threads, so this allocates nothing. */
static _Noreturn void become_rank(const struct rank *rank, const struct ends *ends, pid_t proxy,
                                  char *const *environment)
{
    sigset_t none;
    char line[64];

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != proxy)
        _exit(STATUS_NOT_FOUND);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int fd = INPUT; fd <= ERRORS; fd++)
        dup2(ends->theirs[fd], fd);
    if (rank->proxy->job.merges_errors)
        dup2(STDOUT_FILENO, STDERR_FILENO);
    fcntl(ends->theirs[PMI], F_SETFD, 0);
    if (rank->bound)
        sched_setaffinity(0, sizeof rank->cpus, &rank->cpus);
    if (chdir(rank->app->folder) == 0)
        execvpe(rank->app->path, rank->app->argv.items, environment);
    int length = snprintf(line, sizeof line, "cmd=vfloom_not_started errno=%d\n", errno);

    send(ends->theirs[PMI], line, (size_t)length, MSG_NOSIGNAL);
    _exit(STATUS_NOT_FOUND);
}

/* Signals wait until the child has dropped our handlers. */
static pid_t fork_rank(const struct rank *rank, const struct ends *ends)
{
    AUTO_STRINGS struct strings environment = {0};
    pid_t proxy = getpid();
    sigset_t all, before;

    build_environment(rank, ends->theirs[PMI], &environment);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    int error = errno;

    if (pid == 0)
        become_rank(rank, ends, proxy, environment.items);
    if (pid > 0)
        setpgid(pid, pid);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return pid;
}

void rank_start(struct rank *rank)
{
    struct ends ends = {{-1, -1, -1, -1}, {-1, -1, -1, -1}};

    if (rank->local_number == 0)
        rank->proxy->oom_kills = count_oom_kills();
    pid_t pid = open_ends(rank, &ends) == 0 ? fork_rank(rank, &ends) : -1;

    if (pid > 0) {
        rank->pid = pid;
        rank->proxy->running++;
        if (ends.ours[INPUT] >= 0)
            rank_input_open(rank, ends.ours[INPUT]);
        streams_open(rank, ends.ours[OUTPUT], ends.ours[ERRORS]);
        pmi_open(rank, ends.ours[PMI]);
    } else {
        rank_could_not_start(rank, errno);
        rank->end.exit_code = STATUS_NOT_FOUND;
        report_end(rank);
    }
    for (int i = 0; i < DESCRIPTORS; i++) {
        close_descriptor(&ends.theirs[i]);
        if (pid < 0)
            close_descriptor(&ends.ours[i]);
    }
}

static void judge_exit(struct rank *rank, int status)
{
    struct proxy *proxy = rank->proxy;
    struct rank_end *end = &rank->end;

    end->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    end->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    end->dumped_core = end->signal && WCOREDUMP(status);
    /* A shell turns its child's signal into a status. */
    if (end->exit_code > 128 && end->exit_code - 128 == crash_signal(rank)) {
        end->signal = end->exit_code - 128;
        end->exit_code = 0;
    }
    if (end->signal == SIGKILL || end->exit_code == 128 + SIGKILL)
        end->oom_killed = count_oom_kills() > proxy->oom_kills;
    end->stopped = proxy->ending && !end->oom_killed && (end->signal == SIGTERM || !end->signal);
    report_end(rank);
}

static void note_exit(struct rank *rank, int status)
{
    /* What it said last comes before its end. */
    pmi_drain(rank);
    if (rank->proxy->pmix)
        pmix_drain(rank->proxy->pmix);
    if (!rank->reported)
        judge_exit(rank, status);
    rank_input_close(rank);
    rank->pid = rank->mpi_pid = 0;
    rank->proxy->running--;
}

void ranks_reap(struct proxy *proxy)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (unsigned i = 0; i < proxy->count; i++) {
            if (proxy->ranks[i].pid == pid)
                note_exit(&proxy->ranks[i], status);
        }
    }
}

void ranks_signal(const struct proxy *proxy, int number)
{
    for (unsigned i = 0; i < proxy->count; i++) {
        if (proxy->ranks[i].pid > 0)
            kill(-proxy->ranks[i].pid, number);
    }
}
