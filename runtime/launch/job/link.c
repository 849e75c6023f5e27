#include "runtime/launch/job/link.h"

#include "agent/shared/base/io.h"
#include "agent/shared/base/process.h"
#include "runtime/launch/common/watch.h"
#include "runtime/launch/job/verdict.h"

#include <errno.h>
#include <unistd.h>

enum {
    FRAME_LIMIT = 64 << 20,
    ERRORS_KEPT = 4 << 10,
    /* A silent guest's host is asked this early, so that its answer delays nothing. */
    SECONDS_TO_ASK_HOST = 6,
};

/* Returns whether more may follow. */
static bool read_errors(struct link *link)
{
    char chunk[ERRORS_KEPT];
    ssize_t got = read(link->stream->errors, chunk, sizeof chunk);

    if (got > 0)
        buffer_add_tail(&link->errors, chunk, (size_t)got, ERRORS_KEPT);
    return got > 0 || (got < 0 && errno == EAGAIN);
}

WATCHER_CALLBACK(on_errors, ev_io)
{
    if (!read_errors(watcher->data))
        ev_io_stop(loop, watcher);
}

void link_close(struct link *link)
{
    channel_close(&link->channel);
    ev_io_stop(link->channel.loop, &link->error_watcher);
}

static void give_up(struct link *link)
{
    link_close(link);
    link->on_lost(link->owner);
}

static void ask_host(struct link *link)
{
    if (!link->may_have_moved)
        guest_query_begin(&link->query, &link->node->node);
}

static void lose(struct link *link, bool silent)
{
    struct node_stream *stream = link->stream;
    int status = silent ? -1 : process_wait(stream->pid, deadline_in(0.3));

    read_errors(link);
    ask_host(link);
    link->loss = verdict_on_loss(link->node,
                                 &(struct loss){.status = status,
                                                .errors = buffer_text(&link->errors),
                                                .silent_seconds = silent ? link->silent_seconds : 0,
                                                .was_ready = link->ready},
                                 link->losses);
    give_up(link);
    if (status < 0)
        process_end(stream->pid, 0.1);
    close_descriptor(&stream->socket);
    close_descriptor(&stream->errors);
    stream->pid = 0;
}

void link_lose(struct link *link)
{
    lose(link, false);
}

/* Counts beats rather than time, so that our own suspension is not held against a node. */
void link_beat(struct link *link, unsigned limit)
{
    if (!link->channel.open || (link->ready && layout_node_is_local(link->node)))
        return;
    link->silent_seconds =
        link->channel.heard || link_is_paused(link) ? 0 : link->silent_seconds + 1;
    link->channel.heard = false;
    if (link->silent_seconds == 0)
        guest_query_cancel(&link->query);
    else if (link->silent_seconds + SECONDS_TO_ASK_HOST >= limit)
        ask_host(link);
    if (link->silent_seconds >= limit)
        lose(link, true);
    else if (!link_is_paused(link))
        channel_tell(&link->channel, FRAME_BEAT, 0);
}

bool link_tell_absence(struct link *link, bool is_away)
{
    absence_tell(&link->absence, &link->channel, is_away);
    return link->channel.open && link->absence.unanswered;
}

static void on_frame(void *owner, const struct frame *frame)
{
    struct link *link = owner;

    if (absence_take(&link->absence, &link->channel, frame)) {
        link->may_have_moved = true;
    } else if (frame->type != FRAME_VERSION) {
        link->on_frame(link->owner, frame);
    } else if (frame->number != WIRE_VERSION) {
        findings_error(link->losses, FINDING_AGENT_MISMATCH, link->node->node.name,
                       "its vfloom-mpiexec speaks version %u, and ours %d", frame->number,
                       WIRE_VERSION);
        give_up(link);
    }
}

static void on_end(void *owner)
{
    link_lose(owner);
}

void link_open(struct link *link, struct ev_loop *loop)
{
    const struct node_stream *stream = link->stream;

    link->channel = (struct channel){.on_frame = on_frame,
                                     .on_end = on_end,
                                     .owner = link,
                                     .frame_limit = FRAME_LIMIT,
                                     .awaits_greeting = true};
    channel_open(&link->channel, loop, stream->socket, stream->socket);
    io_set_nonblocking(stream->errors);
    watch_descriptor(loop, &link->error_watcher, stream->errors, EV_READ, on_errors, link);
}

void link_explain_loss(struct link *link)
{
    if (link->loss)
        guest_query_conclude(&link->query, link->loss);
}

void link_clear(struct link *link)
{
    guest_query_cancel(&link->query);
    buffer_clear(&link->errors);
}
