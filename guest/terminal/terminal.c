#include "guest/terminal/terminal.h"

#include "agent/shared/base/io.h"
#include "agent/shared/base/options.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "agent/shared/stream/keystrokes.h"
#include "agent/shared/stream/node.h"

#include <errno.h>
#include <poll.h>
#include <pty.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHUNK = 4096,
    EXIT_POLL_MS = 200,
    /* Far more than a terminal holds. A limit in time would cut the output for a slow reader. */
    LAST_CHUNKS = 256,
};

static _Noreturn void run_child(char **argv)
{
    const char *shell = getenv("SHELL") ? getenv("SHELL") : "/bin/sh";

    /* A dash before its name makes it a login shell. */
    if (argv[0])
        execvp(argv[0], argv);
    else
        execl(shell, text_format("-%s", basename(shell)), (char *)NULL);
    fprintf(stderr, "%s: %s\n", argv[0] ? argv[0] : shell, strerror(errno));
    _exit(STATUS_NOT_FOUND);
}

/* Returns false once there is nothing to show, for now or for good. */
static bool show_output(int terminal)
{
    char chunk[CHUNK];
    ssize_t got = read(terminal, chunk, sizeof chunk);

    return got > 0 && io_write_all(STDOUT_FILENO, chunk, (size_t)got, DEADLINE_NEVER) == 0;
}

static bool has_ended(pid_t child)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

/* Typed bytes wait here while the terminal is full, so that its output keeps flowing. */
struct typing {
    struct keystrokes_decoder decoder;
    unsigned char bytes[CHUNK];
    size_t start, end;
    bool ended;
};

static void read_typing(struct typing *typing, int terminal)
{
    ssize_t got = read(STDIN_FILENO, typing->bytes, sizeof typing->bytes);

    typing->ended = got <= 0;
    typing->start = 0;
    typing->end = got > 0 ? keystrokes_decode(&typing->decoder, typing->bytes, (size_t)got) : 0;
    if (typing->ended)
        typing->bytes[typing->end++] = CEOF;
    if (typing->decoder.resized)
        ioctl(terminal, TIOCSWINSZ, &typing->decoder.window);
    typing->decoder.resized = false;
}

/* What the child left in the background does not keep the user in. */
static void converse(int terminal, pid_t child)
{
    struct typing typing = {0};

    io_set_nonblocking(terminal);
    while (!has_ended(child)) {
        bool waiting = typing.start < typing.end;
        struct pollfd watches[] = {
            {.fd = terminal, .events = waiting ? POLLIN | POLLOUT : POLLIN},
            {.fd = waiting || typing.ended ? -1 : STDIN_FILENO, .events = POLLIN}};

        if (poll(watches, COUNT_OF(watches), EXIT_POLL_MS) <= 0)
            continue;
        if ((watches[0].revents & ~POLLOUT) && !show_output(terminal) && errno != EAGAIN)
            return;
        if (watches[0].revents & POLLOUT) {
            ssize_t put = write(terminal, typing.bytes + typing.start, typing.end - typing.start);

            typing.start += put > 0 ? (size_t)put : 0;
        }
        if (watches[1].revents)
            read_typing(&typing, terminal);
    }
    for (int i = 0; i < LAST_CHUNKS && show_output(terminal); i++)
        continue;
}

int terminal_command(int argc, char **argv)
{
    unsigned rows = 24, columns = 80;
    const char *type = "dumb";
    const struct usage usage = {
        .command = "vfloom-guest terminal",
        .operands = "[PROGRAM [ARGUMENT...]]",
        .summary =
            "Runs a program, or a login shell, on a terminal of its own. vfloom ssh runs this.",
        .example = "vfloom-guest terminal --type xterm top",
        .operands_end_options = true,
        .options =
            (const struct option_spec[]){
                {"type", 0, "TERM", "The kind of terminal", .text = &type},
                {"rows", 0, "N", "Its height", .number = &rows, .most = UINT16_MAX},
                {"columns", 0, "N", "Its width", .number = &columns, .most = UINT16_MAX},
                {0},
            },
    };
    AUTO_CLOSE int terminal = -1;

    options_parse(&usage, argc, argv);
    setenv("TERM", type, 1);
    pid_t child =
        forkpty(&terminal, NULL, NULL, &(struct winsize){.ws_row = rows, .ws_col = columns});

    if (child == 0)
        run_child(argv);
    if (child < 0) {
        perror("cannot open a terminal");
        return NODE_LOST_STATUS;
    }
    converse(terminal, child);
    return process_wait(child, DEADLINE_NEVER);
}
