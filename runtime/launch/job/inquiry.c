#include "runtime/launch/job/hang.h"
#include "runtime/launch/job/supervisor.h"
#include "runtime/launch/job/waits.h"
#include "runtime/launch/job/where.h"

#define SECONDS_FOR_WHEREABOUTS 5.0

/* A node that is too busy to answer must not look as if its ranks had ended. */
static void note_unanswered(struct supervisor *supervisor)
{
    struct whereabouts *all = &supervisor->outcome->whereabouts;

    for (unsigned rank = 0; rank < supervisor->layout->size; rank++) {
        if (!supervisor->rank_ended[rank] &&
            !supervisor->members[supervisor->layout->node_of_rank[rank]].answered)
            *APPEND(all->places, all->count) = (struct rank_place){
                rank, .state = xstrdup("unknown, since the node did not answer")};
    }
}

static void answer_asker(struct supervisor *supervisor)
{
    struct whereabouts *whereabouts = &supervisor->outcome->whereabouts;
    AUTO_FINDINGS struct findings draft = {0};

    if (supervisor->asker < 0)
        return;
    struct finding *places = findings_note(&draft, FINDING_JOB_TIMEOUT, NULL, "the job is running");

    note_unanswered(supervisor);
    hang_describe(whereabouts, supervisor->layout, places);
    waits_describe(whereabouts, supervisor->layout, supervisor->prepared, places);
    where_answer(&supervisor->asker, supervisor->request->apps[0].argv.items[0],
                 supervisor->layout->size, &places->evidence);
    whereabouts_clear(whereabouts);
    *whereabouts = (struct whereabouts){0};
    ev_timer_stop(supervisor->loop, &supervisor->answer_due);
    ev_io_start(supervisor->loop, &supervisor->where_listener);
}

void inquiry_conclude(struct supervisor *supervisor)
{
    answer_asker(supervisor);
    if (supervisor->phase == ASKING)
        note_unanswered(supervisor);
}

void inquiry_note_answer(struct member *member)
{
    struct supervisor *supervisor = member->supervisor;

    supervisor->answered += !member->answered;
    member->answered = true;
    if (supervisor->answered < supervisor->count)
        return;
    answer_asker(supervisor);
    if (supervisor->phase == ASKING)
        supervisor_end(supervisor);
}

void inquiry_take_answer(struct member *member, const struct frame *frame)
{
    struct whereabouts *all = &member->supervisor->outcome->whereabouts;
    AUTO_RECORD(whereabouts) own = {0};

    if (member->supervisor->phase != ASKING && member->supervisor->asker < 0)
        return;
    frame_read(frame, &whereabouts_type, &own);
    for (size_t i = 0; !member->answered && i < own.count && i < member->link.node->ranks; i++)
        record_copy(&rank_place_type, APPEND(all->places, all->count), &own.places[i]);
    inquiry_note_answer(member);
}

static void ask_where(struct supervisor *supervisor, bool goes_on)
{
    supervisor->answered = supervisor->finished;
    for (size_t i = 0; i < supervisor->count; i++)
        supervisor->members[i].answered = supervisor->members[i].finished;
    supervisor_tell_all(supervisor, FRAME_ASK_WHERE, goes_on);
}

WATCHER_CALLBACK(on_answer_due, ev_timer)
{
    answer_asker(watcher->data);
}

WATCHER_CALLBACK(on_asker, ev_io)
{
    struct supervisor *supervisor = watcher->data;

    supervisor->asker = where_accept(watcher->fd);
    if (supervisor->phase != RUNNING)
        close_descriptor(&supervisor->asker);
    if (supervisor->asker < 0)
        return;
    ev_io_stop(loop, watcher);
    ask_where(supervisor, true);
    watch_time(loop, &supervisor->answer_due, SECONDS_FOR_WHEREABOUTS, 0, on_answer_due,
               supervisor);
}

void inquiry_listen(struct supervisor *supervisor)
{
    supervisor->where_listener.fd = where_listen();
    if (supervisor->where_listener.fd >= 0)
        watch_descriptor(supervisor->loop, &supervisor->where_listener,
                         supervisor->where_listener.fd, EV_READ, on_asker, supervisor);
}

void inquiry_ask_then_end(struct supervisor *supervisor)
{
    answer_asker(supervisor);
    supervisor_end_after(supervisor, ASKING, SECONDS_FOR_WHEREABOUTS);
    ask_where(supervisor, false);
    if (supervisor->answered == supervisor->count)
        supervisor_end(supervisor);
}
