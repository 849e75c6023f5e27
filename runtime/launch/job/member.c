#include "runtime/launch/job/supervisor.h"
#include "runtime/launch/job/verdict.h"

#include <unistd.h>

enum {
    MOST_FAULT_REPORTS = 8 /* of one node */
};

static void take_ready(struct member *member, const struct frame *frame)
{
    struct outcome *outcome = member->supervisor->outcome;
    AUTO_RECORD(ready_report) report = {0};

    if (member->link.ready)
        return;
    frame_read(frame, &ready_report_type, &report);
    findings_copy(&outcome->preflight, &report.findings, member->link.node->node.name);
    if (outcome->previews)
        record_copy(&ready_report_type, &outcome->previews[member - member->supervisor->members],
                    &report);
    member_note_ready(member);
}

static void send_program(struct member *member, uint32_t app)
{
    struct supervisor *supervisor = member->supervisor;

    if (member->link.ready || app >= supervisor->prepared->program_count ||
        !supervisor->prepared->programs[app].path)
        return;
    struct parcel *content =
        prepared_job_program(supervisor->prepared, app, &supervisor->outcome->preflight);

    if (content)
        channel_send_parcel(&member->link.channel, FRAME_PROGRAM, app, content);
    else
        supervisor_end(supervisor);
}

static void take_share(struct member *member, const struct frame *frame)
{
    struct supervisor *supervisor = member->supervisor;
    uint32_t kind = frame->number;

    if (kind >= EXCHANGE_KINDS || member->shared[kind])
        return;
    member->shared[kind] = true;
    buffer_add(&supervisor->exchanges[kind].shares, frame->payload, frame->size);
    if (++supervisor->exchanges[kind].count < supervisor->count)
        return;
    struct parcel *all = parcel_from_buffer(&supervisor->exchanges[kind].shares);

    supervisor->exchanges[kind].count = 0;
    for (size_t i = 0; i < supervisor->count; i++) {
        supervisor->members[i].shared[kind] = false;
        channel_send_parcel(&supervisor->members[i].link.channel, FRAME_EXCHANGED, kind, all);
    }
    parcel_release(all);
}

static bool owns_rank(const struct member *member, uint32_t rank)
{
    const struct layout *layout = member->supervisor->layout;

    return rank < layout->size && &layout->nodes[layout->node_of_rank[rank]] == member->link.node;
}

static void take_rank_end(struct member *member, const struct frame *frame)
{
    struct supervisor *supervisor = member->supervisor;
    const struct request *request = supervisor->request;
    struct outcome *outcome = supervisor->outcome;

    if (!owns_rank(member, frame->number) || supervisor->rank_ended[frame->number])
        return;
    struct ended_rank *ended = APPEND(outcome->ended, outcome->ended_count);

    supervisor->rank_ended[frame->number] = true;
    member->ranks_left--;
    ended->rank = frame->number;
    frame_read(frame, &rank_end_type, &ended->end);
    ended->end.signal &= 0x7f;
    ended->end.stopped |= outcome->timed_out || outcome->signal;
    if (request->allows_unfinalized && ended->end.joined && !ended->end.signal &&
        !ended->end.exit_code && !ended->end.aborted && !ended->end.findings.count)
        ended->end.finalized = true;
    if (ended->rank == request->input_rank && !request->input_to_all)
        input_stop(&supervisor->input);
    supervisor->rank_absent |= !ended->end.joined;
    if ((verdict_ends_job(&ended->end, request->bundled) &&
         (!request->outlives_failures || ended->end.aborted)) ||
        (supervisor->rank_absent && outcome->joined))
        supervisor_fail(supervisor);
}

static void take_faults(struct member *member, const struct frame *frame)
{
    AUTO_FINDINGS struct findings reported = {0}, faults = {0};
    struct outcome *outcome = member->supervisor->outcome;

    if (++member->fault_reports > MOST_FAULT_REPORTS)
        return;
    frame_read(frame, &findings_array_type, &reported);
    findings_copy(&faults, &reported, member->link.node->node.name);
    if (member->supervisor->phase == RUNNING)
        supervisor_warn(member->supervisor, &faults);
    findings_move(findings_find(&faults, FINDING_PORT_DOWN) ? &outcome->faults
                                                            : &outcome->leftovers,
                  &faults);
}

static void pass_on_stop(struct member *member, const struct frame *frame)
{
    struct supervisor *supervisor = member->supervisor;
    const struct layout *layout = supervisor->layout;

    if (frame->type == FRAME_ASK_STOPPED && frame->number < layout->size)
        channel_tell(&supervisor->members[layout->node_of_rank[frame->number]].link.channel,
                     frame->type, frame->number);
    else if (owns_rank(member, frame->number))
        supervisor_tell_all(supervisor, frame->type, frame->number);
}

static void take_profile(struct member *member, const struct frame *frame)
{
    struct outcome *outcome = member->supervisor->outcome;

    if (!outcome->profiles || !owns_rank(member, frame->number))
        return;
    AUTO_RECORD(rank_profile) earlier = outcome->profiles[frame->number];

    outcome->profiles[frame->number] = (struct rank_profile){0};
    frame_read(frame, &rank_profile_type, &outcome->profiles[frame->number]);
}

static void take_output(struct member *member, const struct frame *frame)
{
    bool as_output = frame->type == FRAME_OUTPUT;

    if (owns_rank(member, frame->number))
        console_write(member->supervisor->console, as_output ? STDOUT_FILENO : STDERR_FILENO,
                      frame->number, frame->payload, frame->size, &member->output_written);
}

void member_take_frame(void *owner, const struct frame *frame)
{
    struct member *member = owner;
    struct supervisor *supervisor = member->supervisor;

    switch (frame->type) {
    case FRAME_WANT_PROGRAM:
        send_program(member, frame->number);
        break;
    case FRAME_READY:
        take_ready(member, frame);
        break;
    case FRAME_OUTPUT:
    case FRAME_ERRORS:
        take_output(member, frame);
        break;
    case FRAME_INPUT_TAKEN:
        input_taken(&supervisor->input, (size_t)(member - supervisor->members), frame->number == 0);
        break;
    case FRAME_JOINED:
        supervisor->outcome->joined = true;
        services_note_joined(&supervisor->services);
        if (supervisor->rank_absent)
            supervisor_fail(supervisor);
        break;
    case FRAME_REQUEST:
        services_take_request(&supervisor->services, &member->link.channel, frame);
        break;
    case FRAME_EXCHANGE:
        take_share(member, frame);
        break;
    case FRAME_RANK_ENDED:
        take_rank_end(member, frame);
        break;
    case FRAME_PROFILE:
        take_profile(member, frame);
        break;
    case FRAME_WHERE:
        inquiry_take_answer(member, frame);
        break;
    case FRAME_ASK_STOPPED:
    case FRAME_STOPPED:
        pass_on_stop(member, frame);
        break;
    case FRAME_FAULTS:
        take_faults(member, frame);
        break;
    case FRAME_DONE:
        if (member->ranks_left == 0 || supervisor->phase == ENDING)
            member_finish(member);
        else
            link_lose(&member->link);
        break;
    default:
        break;
    }
}
