/* Epochs in which the target takes no part. */
#include "agent/shared/base/deadline.h"
#include "runtime/mpi/window/window.h"

/* The lock of a direct window goes to ranks in the order in which they ask, so none can starve. Two
 * counters count the epochs that were asked for and released: exclusive ones in their lower halves,
 * and shared ones in their upper. An exclusive epoch waits for all that were asked for before it,
 * and a shared one only for the exclusive among them. */
static uint64_t weight_of(bool exclusive)
{
    return exclusive ? 1 : (uint64_t)1 << 32;
}

static void await_turn(struct shared_locks *locks, bool exclusive)
{
    uint64_t earlier = atomic_fetch_add(&locks->asked, weight_of(exclusive));
    uint64_t mask = exclusive ? UINT64_MAX : UINT32_MAX;

    /* Each move of the queue starts a new wait, since a sleeper would hold up all behind it. */
    for (uint64_t seen; ((seen = locks->released) ^ earlier) & mask;)
        POLL_UNTIL(locks->released != seen);
}

static bool is_answered(const struct target *target)
{
    return !target->pending || target->lock == LOCK_HELD;
}

/* Deferred locks are taken in any order. So two ranks can each hold what the other asks for, with
 * an exclusive lock waiting between them, and then only overtaking that one lets any of them go on.
 */
static void insist_if_kept_waiting(struct window *window, int rank)
{
    struct deadline patience = deadline_in(0.1);

    WAIT_UNTIL(is_answered(&window->targets[rank]) || deadline_passed(patience));
    if (!is_answered(&window->targets[rank]))
        window_ask(window, rank, CONTROL_INSIST);
}

void window_lock(struct window *window, int rank)
{
    struct target *target = &window->targets[rank];

    current_call->peer = window->comm->local->members[rank];
    if (window->locks) {
        await_turn(&window->locks[rank], target->exclusive);
    } else {
        if (target->lock == LOCK_DEFERRED) {
            target->lock = LOCK_ASKED;
            window_find_key(window, rank); /* so that one round trip brings both */
            window_ask(window, rank,
                       target->exclusive ? CONTROL_LOCK_EXCLUSIVE : CONTROL_LOCK_SHARED);
            if (window->locked_all && rank != window->comm->local->rank)
                insist_if_kept_waiting(window, rank);
        }
        WAIT_UNTIL(is_answered(target));
    }
    target->lock = LOCK_HELD;
}

void window_unlock(struct window *window, int first, int end)
{
    window_flush_locally(window, first, end);
    for (int rank = first; rank < end; rank++) {
        struct target *target = &window->targets[rank];

        if (target->lock == LOCK_HELD && window->locks)
            atomic_fetch_add(&window->locks[rank].released, weight_of(target->exclusive));
        else if (target->lock == LOCK_HELD)
            window_ask(window, rank, CONTROL_UNLOCK);
        target->lock = LOCK_NONE;
    }
    window_flush(window, first, end);
}

static void open_lock(struct window *window, int rank, bool exclusive, bool assumed, bool may_defer)
{
    struct target *target = &window->targets[rank];

    window->fenced = false;
    target->exclusive = exclusive;
    target->lock = assumed ? LOCK_ASSUMED : LOCK_DEFERRED;
    if (!assumed && (!may_defer || window->locks || rank == window->comm->local->rank))
        window_lock(window, rank);
}

void window_open_lock(struct window *window, int rank, bool exclusive, bool assumed)
{
    window->locked_count++;
    open_lock(window, rank, exclusive, assumed, false);
}

void window_open_all_locks(struct window *window, bool assumed)
{
    window->locked_all = true;
    for (int rank = 0; rank < window->comm->local->size; rank++)
        open_lock(window, rank, false, assumed, true);
}
