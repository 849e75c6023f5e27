#include "runtime/launch/job/supervise.h"

#include "agent/shared/finding/print.h"
#include "runtime/launch/job/preview.h"
#include "runtime/launch/job/supervisor.h"
#include "runtime/launch/job/verdict.h"

#include <unistd.h>

enum {
    SECONDS_TO_GET_READY = 120
};

/* An echo can reach us before its cause, so ranks get a moment to end by themselves. */
#define SECONDS_FOR_ECHOES 0.2
/* Once the cause is known, a silent node is left to end its ranks by itself. */
#define SECONDS_FOR_FAREWELLS 3.0

void supervisor_tell_all(struct supervisor *supervisor, enum frame_type type, uint32_t number)
{
    for (size_t i = 0; i < supervisor->count; i++)
        channel_tell(&supervisor->members[i].link.channel, type, number);
    services_pass_on(&supervisor->services, type, number);
}

WATCHER_CALLBACK(on_farewells_due, ev_timer)
{
    ev_break(((struct supervisor *)watcher->data)->loop, EVBREAK_ALL);
}

void supervisor_end(struct supervisor *supervisor)
{
    if (supervisor->phase == ENDING)
        return;
    inquiry_conclude(supervisor);
    supervisor->phase = ENDING;
    ev_timer_stop(supervisor->loop, &supervisor->next_phase);
    input_stop(&supervisor->input);
    supervisor_tell_all(supervisor, FRAME_END, 0);
    /* Every node's preflight counts; and if ranks only lost a peer, a silent node is the cause. */
    if (supervisor->outcome->signal ||
        (supervisor->outcome->started && !verdict_lacks_cause(supervisor->outcome)))
        watch_time(supervisor->loop, &supervisor->next_phase, SECONDS_FOR_FAREWELLS, 0,
                   on_farewells_due, supervisor);
}

WATCHER_CALLBACK(on_end_due, ev_timer)
{
    supervisor_end(watcher->data);
}

void supervisor_end_after(struct supervisor *supervisor, enum phase phase, double seconds)
{
    supervisor->phase = phase;
    watch_time(supervisor->loop, &supervisor->next_phase, seconds, 0, on_end_due, supervisor);
}

void supervisor_fail(struct supervisor *supervisor)
{
    if (supervisor->phase <= RUNNING)
        supervisor_end_after(supervisor, FAILING, SECONDS_FOR_ECHOES);
}

static void time_out(struct supervisor *supervisor)
{
    if (supervisor->phase != RUNNING)
        return;
    supervisor->outcome->timed_out = true;
    inquiry_ask_then_end(supervisor);
}

WATCHER_CALLBACK(on_timeout, ev_timer)
{
    time_out(watcher->data);
}

/* Warnings matter most for a job that then hangs, so they do not wait for its end. */
void supervisor_warn(struct supervisor *supervisor, const struct findings *warnings)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *draft = supervisor->request->json || supervisor->request->quiet
                      ? NULL
                      : open_memstream(&text, &size);

    if (!draft)
        return;
    findings_print(draft, warnings);
    fclose(draft);
    console_write(supervisor->console, STDERR_FILENO, CONSOLE_LAUNCHER, text, size,
                  &supervisor->own_output_written);
}

static void show_bindings(struct supervisor *supervisor)
{
    for (size_t i = 0; i < supervisor->outcome->preview_count; i++) {
        AUTO_FREE char *text = preview_bindings(supervisor->layout->nodes[i].node.name,
                                                &supervisor->outcome->previews[i]);

        console_write(supervisor->console, STDERR_FILENO, CONSOLE_LAUNCHER, text, strlen(text),
                      &supervisor->own_output_written);
    }
}

static void start_input(struct supervisor *supervisor)
{
    const struct request *request = supervisor->request;

    input_start(&supervisor->input, supervisor->loop, supervisor->count);
    for (size_t i = 0; !request->no_input && i < supervisor->count; i++) {
        if (request->input_to_all || i == supervisor->layout->node_of_rank[request->input_rank])
            input_add(&supervisor->input, i, &supervisor->members[i].link.channel);
    }
}

static void start_job(struct supervisor *supervisor)
{
    struct outcome *outcome = supervisor->outcome;

    findings_fold(&outcome->preflight);
    if (findings_failed(&outcome->preflight) || findings_failed(&outcome->losses) ||
        supervisor->request->dry_run) {
        supervisor_end(supervisor);
        return;
    }
    supervisor_warn(supervisor, &outcome->preflight);
    show_bindings(supervisor);
    supervisor->phase = RUNNING;
    outcome->started = true;
    supervisor_tell_all(supervisor, FRAME_START, 0);
    start_input(supervisor);
    inquiry_listen(supervisor);
    if (supervisor->request->timeout > 0)
        watch_time(supervisor->loop, &supervisor->timeout, supervisor->request->timeout, 0,
                   on_timeout, supervisor);
}

void member_note_ready(struct member *member)
{
    struct supervisor *supervisor = member->supervisor;

    supervisor->ready += !member->link.ready;
    member->link.ready = true;
    if (supervisor->phase == PREPARING && supervisor->ready == supervisor->count)
        start_job(supervisor);
}

static void leave_if_done(struct supervisor *supervisor)
{
    if (supervisor->finished == supervisor->count && !supervisor->services.offspring.running)
        ev_break(supervisor->loop, EVBREAK_ALL);
}

static void on_spawned_end(void *supervisor, bool fatal)
{
    if (fatal)
        supervisor_fail(supervisor);
    leave_if_done(supervisor);
}

static void on_told(void *owner, enum frame_type type, uint32_t number)
{
    struct supervisor *supervisor = owner;

    if (type == FRAME_SIGNAL)
        supervisor_tell_all(supervisor, type, number);
    else if (type == FRAME_ASK_WHERE)
        time_out(supervisor);
    else if (type == FRAME_END && supervisor->phase != ASKING)
        supervisor_end(supervisor);
}

void member_finish(struct member *member)
{
    struct supervisor *supervisor = member->supervisor;

    link_close(&member->link);
    member->finished = true;
    input_taken(&supervisor->input, (size_t)(member - supervisor->members), false);
    member_note_ready(member);
    inquiry_note_answer(member);
    supervisor->finished++;
    leave_if_done(supervisor);
}

static void on_lost(void *owner)
{
    struct member *member = owner;
    struct supervisor *supervisor = member->supervisor;

    if (supervisor->phase == RUNNING) {
        supervisor->outcome->lost_first = true;
        supervisor_fail(supervisor);
    }
    member_finish(member);
}

static bool on_look(void *owner, bool is_away)
{
    struct supervisor *supervisor = owner;
    bool must_wait = false;

    for (size_t i = 0; i < supervisor->count; i++)
        must_wait |= link_tell_absence(&supervisor->members[i].link, is_away);
    return must_wait;
}

/* The job's time stands still while one of its guests is away. Call it once a second. */
static void follow_pause(struct supervisor *supervisor)
{
    AUTO_FINDINGS struct findings news = {0};
    const struct link *paused = NULL;

    for (size_t i = 0; !paused && i < supervisor->count; i++) {
        if (link_is_paused(&supervisor->members[i].link))
            paused = &supervisor->members[i].link;
    }
    if (paused && ev_is_active(&supervisor->timeout))
        watch_time(supervisor->loop, &supervisor->timeout,
                   ev_timer_remaining(supervisor->loop, &supervisor->timeout) + 1, 0, on_timeout,
                   supervisor);
    if (paused && !supervisor->is_paused) {
        findings_note(&news, FINDING_JOB_PAUSED,
                      paused->absence.own ? NULL : paused->node->node.name,
                      "the job waits while a guest is moved or suspended");
        supervisor_warn(supervisor, &news);
    }
    /* The others had a longer limit meanwhile, and may already be beyond the usual one. */
    for (size_t i = 0; !paused && supervisor->is_paused && i < supervisor->count; i++)
        link_forget_silence(&supervisor->members[i].link);
    supervisor->is_paused = paused;
}

WATCHER_CALLBACK(on_beat, ev_timer)
{
    struct supervisor *supervisor = watcher->data;
    unsigned limit = supervisor->request->node_timeout;

    /* A move keeps hosts busy, and the job is waiting anyway. */
    if ((!supervisor->outcome->started || supervisor->is_paused) && limit < SECONDS_TO_GET_READY)
        limit = SECONDS_TO_GET_READY;
    for (size_t i = 0; i < supervisor->count; i++)
        link_beat(&supervisor->members[i].link, limit);
    follow_pause(supervisor);
}

static void wake_for_output(void *context)
{
    struct supervisor *supervisor = context;

    ev_async_send(supervisor->loop, &supervisor->output_progress);
}

WATCHER_CALLBACK(on_output_progress, ev_async)
{
    struct supervisor *supervisor = watcher->data;

    /* Credit in lumps spares the links a frame for every line. */
    for (size_t i = 0; i < supervisor->count; i++) {
        struct member *member = &supervisor->members[i];

        if (atomic_load(&member->output_written) >= WIRE_OUTPUT_WINDOW / 4)
            channel_tell(&member->link.channel, FRAME_CREDIT,
                         (uint32_t)atomic_exchange(&member->output_written, 0));
    }
    if (supervisor->phase == RUNNING &&
        (supervisor->outcome->output_error = console_error(supervisor->console)))
        supervisor_end(supervisor);
}

static void open_member(struct supervisor *supervisor, size_t index, struct node_stream *stream)
{
    const struct layout_node *node = &supervisor->layout->nodes[index];
    const struct node_spec part = {(unsigned)index, layout_node_is_local(node), node->address,
                                   supervisor->layout->pkey, supervisor->layout->marking};
    struct member *member = &supervisor->members[index];

    member->supervisor = supervisor;
    member->ranks_left = node->ranks;
    member->link = (struct link){.node = node,
                                 .stream = stream,
                                 .losses = &supervisor->outcome->losses,
                                 .on_frame = member_take_frame,
                                 .on_lost = on_lost,
                                 .owner = member};
    link_open(&member->link, supervisor->loop);
    channel_send_parcel(&member->link.channel, FRAME_JOB, 0, supervisor->prepared->job);
    channel_send_record(&member->link.channel, FRAME_NODE, 0, &node_spec_type, &part);
}

static void release(struct supervisor *supervisor)
{
    lookout_stop(&supervisor->lookout);
    console_detach(supervisor->console);
    services_close(&supervisor->services);
    input_stop(&supervisor->input);
    close_descriptor(&supervisor->asker);
    close_descriptor(&supervisor->where_listener.fd);
    for (size_t i = 0; i < supervisor->count; i++)
        link_close(&supervisor->members[i].link);
    for (size_t i = 0; i < EXCHANGE_KINDS; i++)
        buffer_clear(&supervisor->exchanges[i].shares);
    for (size_t i = 0; i < COUNT_OF(supervisor->signals); i++)
        ev_signal_stop(supervisor->loop, &supervisor->signals[i]);
    ev_loop_destroy(supervisor->loop);
    for (size_t i = 0; i < supervisor->count; i++) {
        if (!supervisor->outcome->signal)
            link_explain_loss(&supervisor->members[i].link);
        link_clear(&supervisor->members[i].link);
    }
}

struct console *supervise(const struct request *request, const struct layout *layout,
                          struct prepared_job *prepared, struct output_plan *plan,
                          struct node_stream *streams, struct outcome *outcome)
{
    AUTO_FREE struct member *members = xcalloc(layout->node_count, sizeof *members);
    AUTO_FREE bool *rank_ended = xcalloc(layout->size, sizeof *rank_ended);
    struct supervisor supervisor = {.request = request,
                                    .layout = layout,
                                    .prepared = prepared,
                                    .outcome = outcome,
                                    .members = members,
                                    .count = layout->node_count,
                                    .rank_ended = rank_ended,
                                    .where_listener.fd = -1,
                                    .asker = -1};

    supervisor.console = console_start(plan, request->json, wake_for_output, &supervisor);
    if (!supervisor.console)
        return NULL;
    supervisor.loop = ev_loop_new(EVFLAG_NOENV);
    ev_async_init(&supervisor.output_progress, on_output_progress);
    supervisor.output_progress.data = &supervisor;
    ev_async_start(supervisor.loop, &supervisor.output_progress);
    signals_watch(&supervisor);
    supervisor.services = (struct services){.offspring = {.loop = supervisor.loop,
                                                          .request = request,
                                                          .layout = layout,
                                                          .prepared = prepared,
                                                          .outcome = outcome},
                                            .on_spawned_end = on_spawned_end,
                                            .on_told = on_told,
                                            .owner = &supervisor};
    services_open(&supervisor.services);
    if (request->profiles) {
        outcome->profile_count = layout->size;
        outcome->profiles = xcalloc(layout->size, sizeof *outcome->profiles);
    }
    if (request->dry_run || request->shows_placement) {
        outcome->preview_count = layout->node_count;
        outcome->previews = xcalloc(layout->node_count, sizeof *outcome->previews);
    }
    for (size_t i = 0; i < layout->node_count; i++)
        open_member(&supervisor, i, &streams[i]);
    watch_time(supervisor.loop, &supervisor.beat, 1, 1, on_beat, &supervisor);
    supervisor.lookout = (struct lookout){.on_look = on_look, .owner = &supervisor};
    lookout_start(&supervisor.lookout, supervisor.loop);
    ev_run(supervisor.loop, 0);
    release(&supervisor);
    return supervisor.console;
}
