/* The state of a running job, which the files that supervise it share. */
#pragma once

#include "runtime/launch/common/watch.h"
#include "runtime/launch/job/input.h"
#include "runtime/launch/job/link.h"
#include "runtime/launch/job/services.h"
#include "runtime/launch/job/supervise.h"

/* In their order, though some may be skipped. */
enum phase {
    PREPARING,
    RUNNING,
    FAILING, /* a rank or a node has failed, and echoes may follow */
    ASKING,  /* where the ranks are */
    ENDING,
};

/* One node's part in the job. */
struct member {
    struct supervisor *supervisor;
    struct link link;
    atomic_size_t output_written;
    unsigned ranks_left;
    unsigned fault_reports;
    bool answered, finished;
    bool shared[EXCHANGE_KINDS];
};

struct supervisor {
    const struct request *request;
    const struct layout *layout;
    struct prepared_job *prepared;
    struct outcome *outcome;

    struct ev_loop *loop;
    struct member *members;
    size_t count, ready, answered, finished; /* of members */
    bool *rank_ended;
    bool rank_absent; /* one ended well without joining */
    enum phase phase;
    struct {
        struct buffer shares;
        size_t count;
    } exchanges[EXCHANGE_KINDS];

    struct lookout lookout;
    bool is_paused;
    struct services services;
    struct console *console;
    struct input input;
    atomic_size_t own_output_written;
    ev_async output_progress;
    ev_io where_listener; /* its fd is -1 if there is none */
    int asker;            /* the connection of a --where that awaits its answer, or -1 */
    ev_timer beat, timeout, next_phase, answer_due;
    ev_signal signals[7];
};

/* supervise.c: the job's phases. */
void supervisor_tell_all(struct supervisor *supervisor, enum frame_type type, uint32_t number);
void supervisor_warn(struct supervisor *supervisor, const struct findings *warnings);
/* Ends the job after a moment for echoes. */
void supervisor_fail(struct supervisor *supervisor);
/* Moves on to a phase that lasts at most so long, and then ends the job. */
void supervisor_end_after(struct supervisor *supervisor, enum phase phase, double seconds);
void supervisor_end(struct supervisor *supervisor);
void member_note_ready(struct member *member);
/* The job no longer waits for anything from it. */
void member_finish(struct member *member);

/* member.c: what a node sends. The owner is the member. */
void member_take_frame(void *owner, const struct frame *frame);

/* inquiry.c: asking where the ranks are, for --where or before a job is cut short. */
void inquiry_listen(struct supervisor *supervisor);
void inquiry_ask_then_end(struct supervisor *supervisor);
void inquiry_take_answer(struct member *member, const struct frame *frame);
/* Also for a node that will not answer. */
void inquiry_note_answer(struct member *member);
/* Makes do with the answers so far. */
void inquiry_conclude(struct supervisor *supervisor);

/* signals.c: those that the launcher gets. */
void signals_watch(struct supervisor *supervisor);
