#include "agent/shared/stream/relay.h"

#include "agent/shared/base/io.h"
#include "agent/shared/stream/node.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum frame_type {
    FRAME_DATA = 1,
    FRAME_END = 2,    /* the sender's source has ended */
    FRAME_CREDIT = 3, /* two bytes: how much more the receiver will take */
    FRAME_CLOSED = 4, /* the receiver's sink is gone */
    FRAME_EXIT = 5,   /* one byte: the status; the last frame */
    FRAME_CAN_PARK = 6,
    FRAME_PARK = 7, /* the sender's last frame on this socket; the far end's holds the name */
};

enum {
    STREAM_COUNT = 3,
    HEADER_SIZE = 4,
    CHUNK_SIZE = 32 << 10,
    WINDOW_SIZE = 256 << 10,
    GRACE_SECONDS = 3,
    LONGEST_EXIT_POLL_MS = 100,
    PARKING_POLL_MS = 500,
};

struct queue {
    unsigned char *bytes;
    size_t start, size, capacity;
};

struct stream {
    int fd; /* -1 once done with */
    bool is_source;
    size_t credit;        /* a source: what it may still send. A sink: what it has yet to grant */
    struct queue pending; /* a sink's data */
    bool ended;           /* a sink will get no more */
    bool gone;            /* a sink has no reader */
    int error;            /* with which a sink lost data, unless its reader had only left */
    size_t write_limit;
};

struct relay {
    int socket;
    struct queue incoming, outgoing;
    struct stream streams[STREAM_COUNT];
    bool lost;
    int status; /* -1 until the exit frame */

    struct relay_parking *parking; /* NULL if this end cannot park */
    bool other_can_park, said_park, heard_park;
    size_t sendable; /* once it has said so: how much of `outgoing` is for this socket */
};

static unsigned char *queue_room(struct queue *queue, size_t size)
{
    if (queue->start && queue->start + queue->size + size > queue->capacity) {
        memmove(queue->bytes, queue->bytes + queue->start, queue->size);
        queue->start = 0;
    }
    if (!queue->bytes || queue->size + size > queue->capacity) {
        queue->capacity = 2 * (queue->size + size) + HEADER_SIZE;
        queue->bytes = xrealloc(queue->bytes, queue->capacity, 1);
    }
    return queue->bytes + queue->start + queue->size;
}

static void queue_add(struct queue *queue, const void *bytes, size_t size)
{
    if (size)
        memcpy(queue_room(queue, size), bytes, size);
    queue->size += size;
}

static void queue_drop(struct queue *queue, size_t size)
{
    queue->size -= size;
    queue->start = queue->size ? queue->start + size : 0;
}

static void send_frame(struct relay *relay, enum frame_type type, int stream, const void *body,
                       size_t size)
{
    const unsigned char header[HEADER_SIZE] = {type, stream, size >> 8, size & 0xff};

    queue_add(&relay->outgoing, header, sizeof header);
    queue_add(&relay->outgoing, body, size);
}

/* Our own standard descriptors stay open, so that nothing else is opened in their place. */
static void release(struct stream *stream)
{
    if (stream->fd >= 0 && stream->fd <= STDERR_FILENO) {
        stream->fd = -1;
        return;
    }
    close_descriptor(&stream->fd);
}

static void read_source(struct relay *relay, int index)
{
    struct stream *stream = &relay->streams[index];
    char chunk[CHUNK_SIZE];
    ssize_t got =
        read(stream->fd, chunk, stream->credit < CHUNK_SIZE ? stream->credit : CHUNK_SIZE);

    if (got > 0) {
        stream->credit -= (size_t)got;
        send_frame(relay, FRAME_DATA, index, chunk, (size_t)got);
    } else if (got == 0 || (errno != EINTR && errno != EAGAIN)) {
        send_frame(relay, FRAME_END, index, NULL, 0);
        release(stream);
    }
}

static void abandon_sink(struct relay *relay, int index)
{
    struct stream *stream = &relay->streams[index];

    send_frame(relay, FRAME_CLOSED, index, NULL, 0);
    queue_drop(&stream->pending, stream->pending.size);
    stream->gone = true;
    release(stream);
}

static void write_sink(struct relay *relay, int index)
{
    struct stream *stream = &relay->streams[index];
    struct queue *pending = &stream->pending;
    ssize_t put = write(stream->fd, pending->bytes + pending->start,
                        pending->size < stream->write_limit ? pending->size : stream->write_limit);

    if (put < 0) {
        if (errno == EINTR || errno == EAGAIN)
            return;
        stream->error = errno == EPIPE || errno == ECONNRESET ? 0 : errno;
        abandon_sink(relay, index);
        return;
    }
    queue_drop(pending, (size_t)put);
    for (stream->credit += (size_t)put; stream->credit >= CHUNK_SIZE; stream->credit -= CHUNK_SIZE)
        send_frame(relay, FRAME_CREDIT, index,
                   (const unsigned char[]){CHUNK_SIZE >> 8, CHUNK_SIZE & 0xff}, 2);
}

static void say_park(struct relay *relay)
{
    send_frame(relay, FRAME_PARK, 0, relay->parking->name, strlen(relay->parking->name));
    relay->said_park = true;
    relay->sendable = relay->outgoing.size;
}

static bool is_far_end(const struct relay *relay)
{
    return !relay->streams[0].is_source;
}

static bool take_park(struct relay *relay, const unsigned char *name, size_t size)
{
    if (!relay->parking || relay->said_park != is_far_end(relay) ||
        size >= sizeof relay->parking->name)
        return false;
    relay->heard_park = true;
    if (!is_far_end(relay)) {
        *(char *)mempcpy(relay->parking->name, name, size) = '\0';
        say_park(relay);
    }
    return true;
}

/* Returns false if the peer broke the protocol. */
static bool take_frame(struct relay *relay, const unsigned char *frame, size_t size)
{
    const unsigned char *body = frame + HEADER_SIZE;

    if (frame[0] < FRAME_DATA || frame[0] > FRAME_PARK)
        return true;
    if (frame[1] >= STREAM_COUNT)
        return false;
    struct stream *stream = &relay->streams[frame[1]];

    switch (frame[0]) {
    case FRAME_DATA:
        if (stream->is_source || stream->pending.size + size > WINDOW_SIZE)
            return false;
        if (stream->fd >= 0)
            queue_add(&stream->pending, body, size);
        return true;
    case FRAME_END:
        stream->ended = true;
        return !stream->is_source;
    case FRAME_CREDIT:
        if (!stream->is_source || size != 2)
            return false;
        stream->credit += (size_t)body[0] << 8 | body[1];
        return stream->credit <= WINDOW_SIZE;
    case FRAME_CLOSED:
        if (stream->is_source)
            release(stream);
        return stream->is_source;
    case FRAME_CAN_PARK:
        relay->other_can_park = relay->parking && is_far_end(relay);
        if (relay->other_can_park)
            relay->parking->became_possible(relay->parking);
        return true;
    case FRAME_PARK:
        return take_park(relay, body, size);
    default:
        if (size == 1)
            relay->status = body[0];
        return size == 1;
    }
}

static void read_socket(struct relay *relay)
{
    struct queue *incoming = &relay->incoming;
    const size_t most = 2 * (size_t)CHUNK_SIZE;
    ssize_t got = recv(relay->socket, queue_room(incoming, most), most, MSG_DONTWAIT);

    if (got <= 0) {
        relay->lost = got == 0 || (errno != EINTR && errno != EAGAIN);
        return;
    }
    incoming->size += (size_t)got;
    while (!relay->lost && incoming->size >= HEADER_SIZE) {
        const unsigned char *frame = incoming->bytes + incoming->start;
        size_t size = (size_t)frame[2] << 8 | frame[3];

        if (incoming->size < HEADER_SIZE + size)
            break;
        /* Without the second test, a peer that never reads could make credits pile up. */
        relay->lost = !take_frame(relay, frame, size) ||
                      relay->outgoing.size > 2 * (size_t)STREAM_COUNT * WINDOW_SIZE;
        queue_drop(incoming, HEADER_SIZE + size);
    }
}

static size_t bytes_to_send(const struct relay *relay)
{
    return relay->said_park ? relay->sendable : relay->outgoing.size;
}

static void write_socket(struct relay *relay)
{
    struct queue *outgoing = &relay->outgoing;
    ssize_t put = send(relay->socket, outgoing->bytes + outgoing->start, bytes_to_send(relay),
                       MSG_DONTWAIT | MSG_NOSIGNAL);

    if (put < 0 && (errno == EINTR || errno == EAGAIN))
        return;

    /* After a failure, what the peer sent before it left is still to be read. */
    size_t gone = put >= 0 ? (size_t)put : bytes_to_send(relay);

    queue_drop(outgoing, gone);
    relay->sendable -= relay->said_park ? gone : 0;
}

static struct pollfd stream_watch(const struct relay *relay, const struct stream *stream)
{
    /* An idle sink is watched too: poll reports the loss of its reader unasked. */
    if (!stream->is_source)
        return (struct pollfd){.fd = stream->fd, .events = stream->pending.size ? POLLOUT : 0};
    return (struct pollfd){.fd = stream->credit && !relay->lost && !relay->said_park ? stream->fd
                                                                                     : -1,
                           .events = POLLIN};
}

static void relay_step(struct relay *relay, int timeout_ms)
{
    struct pollfd watches[STREAM_COUNT + 1];

    for (int i = 0; i < STREAM_COUNT; i++)
        watches[i] = stream_watch(relay, &relay->streams[i]);
    watches[STREAM_COUNT] =
        (struct pollfd){.fd = relay->lost ? -1 : relay->socket,
                        .events = bytes_to_send(relay) ? POLLIN | POLLOUT : POLLIN};
    if (poll(watches, COUNT_OF(watches), timeout_ms) <= 0)
        return;
    for (int i = 0; i < STREAM_COUNT; i++) {
        if (!watches[i].revents)
            continue;
        if (relay->streams[i].is_source)
            read_source(relay, i);
        else if (watches[i].revents & POLLOUT)
            write_sink(relay, i);
        else
            abandon_sink(relay, i);
    }
    if (watches[STREAM_COUNT].revents & ~POLLOUT)
        read_socket(relay);
    if (bytes_to_send(relay) && !relay->lost)
        write_socket(relay);
    for (struct stream *stream = relay->streams; stream < relay->streams + STREAM_COUNT; stream++) {
        if (stream->ended && !stream->pending.size)
            release(stream);
    }
}

static struct stream source(int fd)
{
    return (struct stream){.fd = fd, .is_source = true, .credit = WINDOW_SIZE};
}

/* Inherited descriptors are shared with other processes, so they stay blocking. After POLLOUT,
 * PIPE_BUF bytes always fit. */
static struct stream sink(int fd)
{
    struct stat status;
    bool never_blocks =
        (fcntl(fd, F_GETFL) & O_NONBLOCK) || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode));

    return (struct stream){.fd = fd, .write_limit = never_blocks ? WINDOW_SIZE : PIPE_BUF};
}

static void relay_clear(struct relay *relay)
{
    for (int i = 0; i < STREAM_COUNT; i++) {
        release(&relay->streams[i]);
        free(relay->streams[i].pending.bytes);
    }
    free(relay->incoming.bytes);
    free(relay->outgoing.bytes);
}

/* A moved guest refuses calls from the port of a vsock that is still open in it. */
static void close_but_keep_number(int socket)
{
    AUTO_CLOSE int placeholder = open("/dev/null", O_RDONLY | O_CLOEXEC);

    shutdown(socket, SHUT_RDWR);
    if (placeholder >= 0)
        dup3(placeholder, socket, O_CLOEXEC);
}

/* The new socket takes the old one's number, which the caller still owns. */
static void move_to_new_socket(struct relay *relay)
{
    close_but_keep_number(relay->socket);

    AUTO_CLOSE int socket = relay->parking->rejoin(relay->parking);

    relay->lost = socket < 0 || dup3(socket, relay->socket, O_CLOEXEC) < 0;
    relay->said_park = relay->heard_park = false;
}

/* A reader that has stalled gets the rest afterwards. */
static void pass_on_what_has_come(struct relay *relay)
{
    const struct queue *output = &relay->streams[1].pending, *errors = &relay->streams[2].pending;

    for (size_t left, before = SIZE_MAX; (left = output->size + errors->size) && left < before;
         before = left)
        relay_step(relay, PARKING_POLL_MS);
}

int relay_attach(int fd, struct relay_parking *parking)
{
    CLEANUP(relay_clear)
    struct relay relay = {
        .socket = fd,
        .streams = {source(STDIN_FILENO), sink(STDOUT_FILENO), sink(STDERR_FILENO)},
        .status = -1,
        .parking = parking,
    };
    const struct stream *output = &relay.streams[1], *errors = &relay.streams[2];

    signal(SIGPIPE, SIG_IGN);
    if (parking)
        send_frame(&relay, FRAME_CAN_PARK, 0, NULL, 0);
    while (relay.status < 0 && !relay.lost && !(output->gone && errors->gone)) {
        relay_step(&relay, -1);
        if (relay.lost && relay.heard_park) {
            pass_on_what_has_come(&relay);
            move_to_new_socket(&relay);
        }
    }
    shutdown(fd, SHUT_RDWR);
    relay.lost = true;
    while (output->pending.size || errors->pending.size)
        relay_step(&relay, -1);
    /* The process cannot know of it, and may well have succeeded. */
    if (output->error) {
        fprintf(stderr, "vfloom: cannot write the output: %s\n", strerror(output->error));
        return relay.status > 0 ? relay.status : EXIT_FAILURE;
    }
    return relay.status < 0 ? NODE_LOST_STATUS : relay.status;
}

/* Leaves the child unreaped, so that the number of its group cannot pass to another. */
static int peek_status(pid_t child)
{
    siginfo_t info = {0};

    if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid)
        return -1;
    return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

static void end_group(pid_t child)
{
    struct deadline grace = deadline_in(GRACE_SECONDS);

    kill(-child, SIGTERM);
    kill(-child, SIGCONT);
    while (peek_status(child) < 0 && deadline_pause(grace, 0.01))
        continue;
    kill(child, SIGKILL); /* it may not have made its group yet */
    kill(-child, SIGKILL);
}

static void serve_step(struct relay *relay, int timeout_ms)
{
    relay_step(relay, timeout_ms < 0 && relay->other_can_park ? PARKING_POLL_MS : timeout_ms);
    if (relay->heard_park)
        move_to_new_socket(relay);
    else if (relay->other_can_park && !relay->said_park && relay->parking->is_due(relay->parking))
        say_park(relay);
}

/* Once the exit frame is on its way, the near end would not answer. */
static void see_exit_through(struct relay *relay)
{
    relay->other_can_park = false;
    /* The near end closes first: closing with its frames unread would reset the connection. */
    while (!relay->lost)
        serve_step(relay, -1);
}

void relay_serve(int fd, pid_t child, struct process_streams streams, struct relay_parking *parking)
{
    io_set_nonblocking(streams.input);
    struct relay relay = {
        .socket = fd,
        .streams = {sink(streams.input), source(streams.output), source(streams.errors)},
        .parking = parking,
    };
    int status = -1, pause_ms = 1;

    signal(SIGPIPE, SIG_IGN);
    while (!relay.lost && (relay.streams[1].fd >= 0 || relay.streams[2].fd >= 0))
        serve_step(&relay, -1);
    while (!relay.lost && (status = peek_status(child)) < 0) {
        serve_step(&relay, pause_ms);
        if (pause_ms < LONGEST_EXIT_POLL_MS)
            pause_ms *= 2;
    }
    if (status >= 0)
        send_frame(&relay, FRAME_EXIT, 0, &(unsigned char){status}, 1);
    see_exit_through(&relay);
    relay_clear(&relay);
    if (status < 0)
        end_group(child);
    process_wait(child, deadline_in(GRACE_SECONDS));
}
