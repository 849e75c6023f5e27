#include "runtime/mpi/message/pause.h"

#include "agent/shared/base/deadline.h"
#include "agent/shared/rdma/release.h"
#include "runtime/mpi/core/report.h"
#include "runtime/mpi/message/assembly.h"
#include "runtime/mpi/message/drain.h"
#include "runtime/mpi/message/message.h"
#include "runtime/mpi/message/wiring.h"
#include "runtime/mpi/transport/network.h"

#include <errno.h>
#include <pthread.h>

/* In seconds. A rank that is stopped, or has not come out of MPI_Init, gathers late or never. */
static const double look_period = 0.25, step_period = 1e-3, ask_period = 3, gather_limit = 60;
/* For a round in which no guest is away. */
static const double return_limit = 3;

enum {
    REFUSES = 1,
    WAS_RELEASED = 2
};

enum phase {
    IDLE,
    GATHERING,
    DRAINING,
    DRAINED,
    CLOSED,
    RETURNING,
    OPENING,
    MEETING,
    OVERTAKEN /* by the job's end */
};

static bool take_steps(struct task *task);

static struct {
    struct task task;
    bool is_queued;
    enum phase phase;
    struct assembly *assembly;
    struct summons
        summons;    /* from the parent, yet to be followed; its port is 0 if there is none */
    bool is_wanted; /* at rank 0 */
    bool refuses, was_released;
    int hold;
    atomic_bool looks_out;
    struct deadline next_look, next_step, next_ask, gathered, returned;
} pausing = {.task = {.run = take_steps, .in_background = true}, .hold = -1};

static void wake(void)
{
    if (!pausing.is_queued)
        progress_add_task(&pausing.task);
    pausing.is_queued = true;
}

/* One that waited in a backlog through a pause is about that pause. */
static void take_packet(struct peer *peer UNUSED, const struct header *header, const void *payload,
                        size_t bytes)
{
    if (header->context != wiring_opening() + (pausing.phase == MEETING))
        return;
    if (header->kind == PACKET_PAUSE)
        pausing.is_wanted |= pausing.phase == IDLE;
    else if (bytes == sizeof pausing.summons)
        memcpy(&pausing.summons, payload, bytes);
    wake();
}

static void send_to(int rank, enum packet_kind kind, const void *payload, size_t bytes)
{
    packet_send(peer_get(rank), (struct header){.kind = kind, .context = wiring_opening()}, payload,
                bytes, NULL);
}

static void change_hold(const char *kind)
{
    AUTO_CLOSE int old = pausing.hold;

    pausing.hold = kind && release_is_possible() ? release_hold(kind) : -1;
}

static bool try_holding(void)
{
    if (release_stage() == RELEASE_DONE)
        return false;
    change_hold(HOLD_OF_JOB);
    if (release_stage() != RELEASE_DONE)
        return true;
    change_hold(NULL);
    return false;
}

static void leave_assembly(void)
{
    assembly_close(TAKE(pausing.assembly));
    pausing.phase = IDLE;
}

static void enter(enum phase phase, unsigned flags, const char *text)
{
    pausing.phase = phase;
    assembly_enter(pausing.assembly,
                   (struct statement){flags, (char *)text, text ? strlen(text) + 1 : 0});
}

static void gather(void)
{
    struct summons own;

    leave_assembly();
    pausing.assembly = assembly_open(job.rank ? &pausing.summons : NULL, &own);
    pausing.summons.port = 0;
    pausing.is_wanted = false;
    if (!pausing.assembly)
        return;
    for (int i = 0; i < assembly_child_count(); i++)
        send_to(assembly_first_child() + i, PACKET_SUMMONS, &own, sizeof own);
    pausing.gathered = deadline_in(gather_limit);
    enter(GATHERING, pausing.refuses ? REFUSES : 0, NULL);
}

static void renounce(void)
{
    pausing.refuses = true;
    pausing.looks_out = false;
    change_hold(HOLD_FOR_GOOD);
}

static void finish_round(struct statement outcome)
{
    if (pausing.phase == GATHERING && outcome.flags & REFUSES) {
        renounce();
        leave_assembly();
    } else if (pausing.phase == GATHERING) {
        wiring_hold_network();
        pausing.phase = DRAINING;
    } else if (pausing.phase == DRAINED) {
        wiring_close_network();
        change_hold(NULL);
        pausing.phase = CLOSED;
    } else if (pausing.phase == RETURNING) {
        pausing.phase = outcome.flags & WAS_RELEASED ? CLOSED : OPENING;
    } else {
        network_expect_closings(false);
        pausing.next_ask = deadline_in(0);
        wiring_resume_network(TAKE(outcome.text), outcome.bytes);
        leave_assembly();
    }
    free(outcome.text);
}

/* A job whose ranks are all in MPI_Finalize ends without finishing its pause. */
static void lose_assembly(int error)
{
    if (pausing.phase == GATHERING) {
        leave_assembly();
        return;
    }
    if (!network_job_is_over())
        report_fatal(FINDING_PEER_UNREACHABLE, strerror(error),
                     "rank %d on %s lost another rank while the job was paused", job.rank,
                     job.node_name);
    leave_assembly();
    pausing.phase = OVERTAKEN;
}

/* A rank closes only once this round is decided, which all others soon hear. Any other loss may
 * have taken the answer that a rank's drain still waits for. */
static void check_losses(void)
{
    int rank = network_overdue_loss();

    if (rank >= 0)
        report_fatal(FINDING_PEER_UNREACHABLE, NULL,
                     "rank %d on %s lost rank %d while the job was pausing", job.rank,
                     job.node_name, rank);
}

static void advance_round(void)
{
    struct statement outcome;
    enum round_state state = assembly_advance(pausing.assembly, &outcome);

    if (state == ROUND_OVER)
        finish_round(outcome);
    else if (state == ROUND_BROKEN)
        lose_assembly(errno);
    else if (pausing.phase == DRAINED)
        check_losses();
    else if (pausing.phase == RETURNING && deadline_passed(pausing.returned))
        change_hold(NULL);
    else if (pausing.phase == GATHERING && assembly_is_undecided(pausing.assembly) &&
             deadline_passed(pausing.gathered))
        leave_assembly();
}

static bool wants_pause(void)
{
    return pausing.looks_out && release_stage() != RELEASE_NONE;
}

static void ask_for_pause(void)
{
    if (!deadline_passed(pausing.next_ask) || !wants_pause())
        return;
    pausing.next_ask = deadline_in(ask_period);
    send_to(0, PACKET_PAUSE, NULL, 0);
}

/* It holds its guest from here on. If that could go between this round and the next, the others
 * would wait for it with their networks open, and so could not be released in turn. */
static void try_returning(void)
{
    if (release_stage() != RELEASE_NONE || !try_holding()) {
        pausing.was_released = true;
        change_hold(NULL);
        return;
    }
    pausing.returned = deadline_in(return_limit);
    enter(RETURNING, pausing.was_released ? WAS_RELEASED : 0, NULL);
    pausing.was_released = false;
}

static void take_step(void)
{
    if (pausing.phase <= GATHERING && (pausing.summons.port || pausing.is_wanted)) {
        gather();
    } else if (pausing.phase == IDLE) {
        ask_for_pause();
    } else if (pausing.phase == DRAINING) {
        if (!drain_is_over())
            return;
        network_expect_closings(true);
        enter(DRAINED, 0, NULL);
    } else if (pausing.phase == CLOSED) {
        try_returning();
    } else if (pausing.phase == OPENING) {
        if (pausing.hold < 0 && !try_holding())
            return;

        AUTO_FREE char *card = wiring_open_network_again();

        enter(MEETING, 0, card);
    } else if (pausing.phase != OVERTAKEN) {
        advance_round();
    }
}

/* It counts as over after each change, so that whoever polls knows that something has happened. */
static bool take_steps(struct task *task UNUSED)
{
    enum phase before = pausing.phase;

    if (!deadline_passed(pausing.next_step))
        return false;
    take_step();
    pausing.next_step = deadline_in(pausing.phase == before ? step_period : 0);
    if (pausing.phase == before && before != IDLE)
        return false;
    pausing.is_queued = false;
    if (pausing.phase != IDLE || before != IDLE)
        wake();
    return true;
}

static void notice_release(void)
{
    pausing.was_released = true;
    wake();
}

void pause_look_out(void)
{
    if (!pausing.looks_out || !deadline_passed(pausing.next_look))
        return;
    pausing.next_look = deadline_in(look_period);
    if (wants_pause())
        progress_interrupt(notice_release);
}

/* A child that kept the hold would be waited for in vain. */
static void let_go_in_child(void)
{
    close_descriptor(&pausing.hold);
}

void pause_start(void)
{
    packets_handle(PACKET_PAUSE, take_packet);
    packets_handle(PACKET_SUMMONS, take_packet);
    if (!release_is_possible())
        return;
    pthread_atfork(NULL, NULL, let_go_in_child);
    if (!wiring_needs_network())
        return;
    while (!try_holding())
        release_await_end();
    pausing.looks_out = true;
}

void pause_renounce(void)
{
    WAIT_UNTIL(!pause_is_under_way() && release_stage() != RELEASE_DONE);
    renounce();
}

bool pause_is_under_way(void)
{
    return pausing.phase != IDLE;
}

void pause_stop(void)
{
    change_hold(NULL);
    leave_assembly();
    pausing.phase = OVERTAKEN;
}
