#include "runtime/launch/job/console.h"

#include "agent/shared/base/io.h"
#include "runtime/launch/common/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct piece {
    struct piece *next;
    int fd;
    unsigned rank;
    atomic_size_t *written;
    size_t size;
    char bytes[];
};

struct open_line {
    bool is_open;
    unsigned rank;
};

struct console {
    struct output_plan plan;
    bool spares_output, streams_meet;
    struct open_line lines[2];
    struct open_line *file_lines; /* one for each of the plan's files */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct piece *first, *last;
    void (*wake)(void *context);
    void *context;
    bool finishing, more_follows;
    int error;
};

static struct open_line *line_on(struct console *console, int fd)
{
    return &console->lines[fd == STDERR_FILENO && !console->streams_meet];
}

static void add_time(struct buffer *text)
{
    time_t now = time(NULL);
    struct tm local;
    char stamp[32];

    buffer_add(text, stamp, strftime(stamp, sizeof stamp, "%F %T ", localtime_r(&now, &local)));
}

static int write_lines(const struct console *console, const struct piece *piece, const char *label,
                       int fd, struct open_line *line)
{
    bool continues = line->is_open && line->rank == piece->rank;
    bool has_times = console->plan.has_times && piece->rank != CONSOLE_LAUNCHER;
    const char *end = piece->bytes + piece->size;
    AUTO_BUFFER struct buffer text = {0};

    if (line->is_open && !continues)
        buffer_add(&text, "\n", 1);
    for (const char *start = piece->bytes, *stop; start < end; start = stop, continues = false) {
        stop = label || has_times ? memchr(start, '\n', (size_t)(end - start)) : NULL;
        stop = stop ? stop + 1 : end;
        if (has_times && !continues)
            add_time(&text);
        if (label && !continues)
            buffer_add(&text, label, strlen(label));
        buffer_add(&text, start, (size_t)(stop - start));
    }
    *line = (struct open_line){end[-1] != '\n', piece->rank};
    return io_write_all(fd, text.bytes, text.size, DEADLINE_NEVER) < 0 ? errno : 0;
}

static int write_to_file(struct console *console, const struct piece *piece, const char *label,
                         size_t index)
{
    const struct output_file *file = &console->plan.files[index];
    AUTO_CLOSE int opened =
        file->fd < 0 ? open(file->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : -1;
    int fd = file->fd < 0 ? opened : file->fd;

    return fd < 0 ? errno : write_lines(console, piece, label, fd, &console->file_lines[index]);
}

static int write_piece(struct console *console, const struct piece *piece)
{
    const struct output_plan *plan = &console->plan;
    struct rank_output output =
        piece->rank < plan->rank_count ? plan->ranks[piece->rank] : (struct rank_output){0};
    size_t file = output.files[piece->fd == STDERR_FILENO];
    int fd = console->spares_output ? STDERR_FILENO : piece->fd;
    int error = file ? write_to_file(console, piece, output.label, file - 1) : 0;

    if (error || (file && !plan->copies))
        return error;
    return write_lines(console, piece, output.label, fd, line_on(console, fd));
}

static void console_free(struct console *console)
{
    output_plan_clear(&console->plan);
    free(console->file_lines);
    free(console);
}

static void *write_pieces(void *argument)
{
    struct console *console = argument;

    pthread_mutex_lock(&console->lock);
    while (console->first || !console->finishing) {
        if (!console->first) {
            pthread_cond_wait(&console->changed, &console->lock);
            continue;
        }
        struct piece *piece = console->first;

        console->first = piece->next;
        pthread_mutex_unlock(&console->lock);
        int error = write_piece(console, piece);

        pthread_mutex_lock(&console->lock);
        console->error = console->error ? console->error : error;
        if (console->wake) {
            atomic_fetch_add(piece->written, piece->size);
            console->wake(console->context);
        }
        free(piece);
    }
    pthread_mutex_unlock(&console->lock);
    if (console->more_follows && line_on(console, STDERR_FILENO)->is_open)
        io_write_all(STDERR_FILENO, "\n", 1, DEADLINE_NEVER);
    return NULL;
}

struct console *console_start(struct output_plan *plan, bool spares_output,
                              void (*wake)(void *context), void *context)
{
    struct console *console = xcalloc(1, sizeof *console);
    struct stat output, errors;
    sigset_t all, before;

    *console = (struct console){
        .plan = *plan, .spares_output = spares_output, .wake = wake, .context = context};
    console->file_lines = xcalloc(plan->file_count, sizeof *console->file_lines);
    *plan = (struct output_plan){0};
    console->streams_meet = fstat(STDOUT_FILENO, &output) == 0 &&
                            fstat(STDERR_FILENO, &errors) == 0 && output.st_dev == errors.st_dev &&
                            output.st_ino == errors.st_ino;
    pthread_mutex_init(&console->lock, NULL);
    pthread_cond_init(&console->changed, NULL);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&console->thread, NULL, write_pieces, console);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (errno == 0)
        return console;
    console_free(console);
    return NULL;
}

void console_write(struct console *console, int fd, unsigned rank, const char *bytes, size_t size,
                   atomic_size_t *written)
{
    if (size == 0)
        return;
    struct piece *piece = xrealloc(NULL, 1, sizeof *piece + size);

    *piece = (struct piece){.fd = fd, .rank = rank, .written = written, .size = size};
    memcpy(piece->bytes, bytes, size);
    pthread_mutex_lock(&console->lock);
    *(console->first ? &console->last->next : &console->first) = piece;
    console->last = piece;
    pthread_cond_signal(&console->changed);
    pthread_mutex_unlock(&console->lock);
}

int console_error(struct console *console)
{
    pthread_mutex_lock(&console->lock);
    int error = console->error;

    pthread_mutex_unlock(&console->lock);
    return error;
}

void console_detach(struct console *console)
{
    pthread_mutex_lock(&console->lock);
    console->wake = NULL;
    pthread_mutex_unlock(&console->lock);
}

int console_finish(struct console *console, bool more_follows, struct deadline deadline)
{
    struct timespec limit;

    pthread_mutex_lock(&console->lock);
    console->finishing = true;
    console->more_follows = more_follows;
    pthread_cond_signal(&console->changed);
    pthread_mutex_unlock(&console->lock);
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += deadline_poll_timeout(deadline) / 1000 + 1;
    if (pthread_timedjoin_np(console->thread, NULL, isinf(deadline.at) ? NULL : &limit) != 0)
        return 0;
    int error = console->error;

    console_free(console);
    return error;
}
