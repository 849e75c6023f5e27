#include "agent/shared/base/process.h"

#include "agent/shared/base/io.h"
#include "agent/shared/base/strings.h"
#include "agent/shared/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t process_start(const char *const *argv, struct process_streams streams, unsigned flags)
{
    const int sources[] = {streams.input, streams.output, streams.errors};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    pid_t pid;

    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++) {
        if (sources[fd] < 0)
            posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, sources[fd], fd);
    }
    sigemptyset(&none);
    sigfillset(&all);
    /* A hangup goes to our whole group, so nohup must protect the ssh that we start there too. */
    if (!flags)
        sigdelset(&all, SIGHUP);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                     (flags & PROCESS_OWN_GROUP ? POSIX_SPAWN_SETPGROUP : 0) |
                                     (flags & PROCESS_OWN_SESSION ? POSIX_SPAWN_SETSID : 0)));

    int error = posix_spawnp(&pid, argv[0], &actions, &attributes, (char *const *)argv, environ);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = error;
    return error ? -1 : pid;
}

int process_wait(pid_t pid, struct deadline deadline)
{
    int status;

    if (pid <= 0)
        return -1;
    for (double pause = 0.0001;;) {
        pid_t reaped = waitpid(pid, &status, isinf(deadline.at) ? 0 : WNOHANG);

        if (reaped == pid)
            return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        if ((reaped < 0 && errno != EINTR) || !deadline_pause(deadline, pause))
            return -1;
        if (pause < 0.02)
            pause *= 1.25; /* whatever it oversleeps is added to every job */
    }
}

int process_end(pid_t pid, double grace_seconds)
{
    /* To kill(2), the -1 of a failed start means every process. */
    if (pid <= 0)
        return -1;
    kill(pid, SIGTERM);
    int status = process_wait(pid, deadline_in(grace_seconds));

    if (status >= 0)
        return status;
    kill(pid, SIGKILL);
    /* A process stuck in the kernel survives even this, and must not take us with it. */
    return process_wait(pid, deadline_in(5));
}

void process_result_clear(struct process_result *result)
{
    free(result->output);
    free(result->errors);
    *result = (struct process_result){0};
}

/* A file in memory needs no writer running beside the reader. */
static int input_file(const char *input)
{
    int fd = memfd_create("input", MFD_CLOEXEC);

    if (fd >= 0 &&
        (io_write_all(fd, input, strlen(input), DEADLINE_NEVER) < 0 || lseek(fd, 0, SEEK_SET) < 0))
        close_descriptor(&fd);
    return fd;
}

static void capture(const int fds[2], char **const texts[2], struct deadline deadline)
{
    struct pollfd watches[2] = {{.fd = fds[0], .events = POLLIN}, {.fd = fds[1], .events = POLLIN}};
    size_t lengths[2] = {0, 0}, rooms[2] = {0, 0};
    char chunk[16384];

    while ((watches[0].fd >= 0 || watches[1].fd >= 0) && !deadline_passed(deadline)) {
        if (poll(watches, 2, deadline_poll_timeout(deadline)) <= 0)
            continue;
        for (int i = 0; i < 2; i++) {
            if (!watches[i].revents)
                continue;
            ssize_t got = read(watches[i].fd, chunk, sizeof chunk);

            if (got <= 0) {
                watches[i].fd = -1;
            } else if (lengths[i] < PROCESS_CAPTURE_LIMIT) {
                if (lengths[i] + (size_t)got >= rooms[i]) {
                    rooms[i] = 2 * (lengths[i] + (size_t)got);
                    *texts[i] = xrealloc(*texts[i], rooms[i], 1);
                }
                *(char *)mempcpy(*texts[i] + lengths[i], chunk, (size_t)got) = '\0';
                lengths[i] += (size_t)got;
            }
        }
    }
}

struct process_result process_run(const char *const *argv, const char *input,
                                  struct deadline deadline)
{
    struct process_result result = {.output = xstrdup("")};
    AUTO_CLOSE int source = input ? input_file(input) : -1;
    int output[2] = {-1, -1}, errors[2] = {-1, -1};
    pid_t pid = -1;

    if ((!input || source >= 0) && pipe2(output, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC) == 0)
        pid = process_start(argv, (struct process_streams){source, output[1], errors[1]}, 0);
    close_descriptor(&output[1]);
    close_descriptor(&errors[1]);
    if (pid < 0) {
        result.status = STATUS_NOT_FOUND;
        result.errors = text_format("cannot start %s: %s", argv[0], strerror(errno));
    } else {
        result.errors = xstrdup("");
        capture((int[]){output[0], errors[0]}, (char **[]){&result.output, &result.errors},
                deadline);
        result.status = process_wait(pid, deadline);
        if (result.status < 0) {
            result.timed_out = true;
            process_end(pid, 1);
        }
    }
    close_descriptor(&output[0]);
    close_descriptor(&errors[0]);
    return result;
}

void process_stay_resident(void)
{
    mlockall(MCL_CURRENT | MCL_ONFAULT);
}
