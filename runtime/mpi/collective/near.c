#include "runtime/mpi/collective/near.h"

#include "runtime/mpi/collective/board.h"
#include "runtime/mpi/collective/collective.h"
#include "runtime/mpi/core/habits.h"
#include "runtime/mpi/core/report.h"

#include <inttypes.h>

enum {
    MEETINGS_FOR_BOARD = 16,
    /* No transport sends more than this without waiting for the receiver. */
    WAITING_BYTES = 128 << 10,
    /* If a member of an allreduce would read more than this, each reduces only a share. */
    READ_MOST = 32 << 10,
    SHARE_UNIT = 256,
    PIECE_LEAST = 4 << 10,
    PIECES_WANTED = 4
};

/* One reduction. A barrier is one of no bytes. */
struct operands {
    kernel *kernel;
    size_t item_bytes, bytes;
    const char *in;
    char *out;
};

static const struct operands nothing = {.item_bytes = 1};

/* Whether the board is open, after opening it if that is `worthwhile`. */
INLINE bool is_ready(struct board *board, struct plan *plan, bool worthwhile)
{
    if (UNLIKELY(!board->desks) && worthwhile && !board->refused)
        board_open(board, plan);
    progress_nudge();
    return board->desks;
}

INLINE bool is_ready_to_meet(struct board *board, struct plan *plan, bool worthwhile)
{
    return is_ready(board, plan, worthwhile || ++board->meetings >= MEETINGS_FOR_BOARD);
}

/* Between two CPUs, a channel moves long data as directly, and it is tuned to their distance. */
static inline bool suits_channel(const struct board *board, size_t bytes)
{
    return bytes >= COPY_IN_LEAST && board->tree.size == 2 && !job.crowded;
}

void near_count_meeting(struct plan *plan)
{
    struct board *board = board_of(plan);

    if (board)
        is_ready_to_meet(board, plan, false);
}

static _Noreturn void report_disagreement(const struct board *board, int member, uint64_t theirs,
                                          size_t ours)
{
    report_fatal(FINDING_MPI_ERROR, NULL,
                 "%s on rank %d has %zu bytes, but the matching call on rank %d has %" PRIu64,
                 call_name(), job.rank, ours, board->team.members[member], theirs);
}

/* Members that differ in the size would lose count of their steps, so no handler can go on. */
INLINE void await_agreement(struct board *board, int member, size_t total)
{
    const struct note *note = board_await(board, member);

    if (UNLIKELY(note->total != total))
        report_disagreement(board, member, note->total, total);
}

INLINE const char *operand_of(struct board *board, int member, size_t total)
{
    await_agreement(board, member, total);
    return board_read(board, member);
}

INLINE void copy(void *to, const void *from, size_t bytes)
{
    if (to == from)
        return;
    copy_bytes(to, from, bytes);
    statistics.board_copied_bytes += bytes;
}

INLINE void combine(const struct operands *operands, const void *incoming, const void *value,
                    void *out, size_t bytes)
{
    ASSUME(operands->kernel || bytes == 0);
    if (bytes)
        operands->kernel(incoming, value, out, bytes >> __builtin_ctzl(operands->item_bytes));
}

/* Leaves in `target` this step's `value`, combined with that of all neighbours away from a root. */
INLINE void absorb_notes(struct board *board, const struct operands *operands,
                         struct bearing bearing, const char *value, char *target)
{
    for (int i = 0; i < bearing.count; i++) {
        int member = board->tree.neighbours[i];

        if (member == bearing.toward)
            continue;
        combine(operands, operand_of(board, member, operands->bytes), value, target,
                board->payload_bytes);
        value = target;
    }
    copy(target, value, board->payload_bytes);
}

/* Every top works out the whole result, with the values in the same order. */
INLINE void absorb_tops(struct board *board, const struct operands *operands, size_t bytes,
                        const char *own)
{
    const struct tree *tree = &board->tree;
    const int *others = tree->neighbours + tree->child_count;
    const char *value = NULL;

    ASSUME(tree->neighbour_count - tree->child_count >= 0);
    for (int i = 0; i <= tree->neighbour_count - tree->child_count; i++) {
        const char *next =
            i == tree->tops_before
                ? own
                : operand_of(board, others[i - (i > tree->tops_before)], operands->bytes);

        if (i)
            combine(operands, next, value, operands->out, bytes);
        value = i ? operands->out : next;
    }
    copy(operands->out, value, bytes);
}

/* An allreduce of the first `bytes`: up the tree, across its tops, and down again. */
INLINE void meet(struct board *board, const struct operands *operands, size_t bytes)
{
    const struct tree *tree = &board->tree;
    struct mark before = board->now;

    board_begin_step(board, bytes);

    char *own = board_room(board);

    absorb_notes(board, operands, (struct bearing){NO_MEMBER, tree->child_count, false},
                 operands->in, own);
    board_post(board, operands->bytes);
    /* The note's line may have gone to a reader by now. */
    if (tree_is_top(tree))
        absorb_tops(board, operands, bytes,
                    tree->child_count || operands->in == operands->out ? own : operands->in);
    if (!tree_is_flat(tree)) {
        board_begin_step(board, bytes);
        if (!tree_is_top(tree))
            copy(operands->out, operand_of(board, tree->parents[tree->rank], operands->bytes),
                 bytes);
        if (tree->child_count) {
            copy(board_room(board), operands->out, bytes);
            board_post(board, operands->bytes);
        }
    }
    board_finish_steps(board);
    board->free = before;
}

static void wait_for_all(struct board *board, const struct operands *operands)
{
    meet(board, operands, 0);
}

bool near_barrier(struct plan *plan)
{
    struct board *board = board_of(plan);

    if (!board || !is_ready_to_meet(board, plan, false))
        return false;
    wait_for_all(board, &nothing);
    return true;
}

/* Each step has a fixed cost, but nothing overlaps the copying of the first piece and the last. */
static size_t next_piece(size_t total, size_t done)
{
    size_t piece = job.crowded ? BOARD_PIECE_BYTES : PIECE_LEAST;

    while (piece * PIECES_WANTED < total && piece < BOARD_PIECE_BYTES)
        piece *= 2;
    return smaller(piece, total - done);
}

static void reduce_in_pieces(struct board *board, const struct operands *operands, int root)
{
    struct bearing bearing = tree_bearing(&board->tree, root);
    size_t done = 0;

    do {
        board_begin_step(board, next_piece(operands->bytes, done));
        absorb_notes(board, operands, bearing, displace(operands->in, (ptrdiff_t)done),
                     bearing.toward == NO_MEMBER ? displace(operands->out, (ptrdiff_t)done)
                                                 : board_room(board));
        if (bearing.toward != NO_MEMBER)
            board_post(board, operands->bytes);
        board_finish_steps(board);
    } while ((done += board->payload_bytes) < operands->bytes);
}

bool near_fan_in(struct plan *plan)
{
    struct board *board = board_of(plan);

    if (!board || !board->desks)
        return false;
    reduce_in_pieces(board, &nothing, 0);
    return true;
}

/* Members follow the root's size, so that they stay in step even if theirs is wrong. */
static size_t receive_piece(struct board *board, struct bearing bearing, const struct span *span,
                            size_t done)
{
    board_begin_step(board, 0);

    size_t total = board_await(board, bearing.toward)->total;

    board_size_step(board, next_piece(total, done));

    const char *piece = board_read(board, bearing.toward);

    if (!bearing.is_end) {
        copy(board_room(board), piece, board->payload_bytes);
        board_post(board, total);
    }
    if (done < span->bytes)
        span_write(span, done, piece, smaller(board->payload_bytes, span->bytes - done));
    return total;
}

bool near_broadcast(struct plan *plan, struct span span, int root)
{
    struct board *board = board_of(plan);

    if (!board || suits_channel(board, span.bytes) ||
        !is_ready(board, plan, span.bytes > WAITING_BYTES))
        return false;

    struct bearing bearing = tree_bearing(&board->tree, root);
    size_t done = 0, total = span.bytes;

    do {
        if (bearing.toward != NO_MEMBER) {
            total = receive_piece(board, bearing, &span, done);
        } else {
            board_begin_step(board, next_piece(total, done));
            span_read(&span, done, board_room(board), board->payload_bytes);
            board_post(board, total);
        }
        board_finish_steps(board);
    } while ((done += board->payload_bytes) < total);
    statistics.board_copied_bytes += total;
    if (UNLIKELY(total > span.bytes))
        plan->request->outcome.error = error_make(
            ERROR_TRUNCATE, "the root sent %zu bytes, but the buffer holds %zu", total, span.bytes);
    return true;
}

struct share {
    size_t start, bytes;
};

static struct share share_of(size_t bytes, int index, int count)
{
    size_t units = (bytes + SHARE_UNIT - 1) / SHARE_UNIT;
    size_t start = smaller(units * (size_t)index / (size_t)count * SHARE_UNIT, bytes);
    size_t end = smaller(units * (size_t)(index + 1) / (size_t)count * SHARE_UNIT, bytes);

    return (struct share){start, end - start};
}

static struct share share_in_cell(const struct tree *tree, size_t bytes)
{
    int start = tree->cell_starts[tree->own_cell], index = 0;

    while (tree->order[start + index] != tree->rank)
        index++;
    return share_of(bytes, index, tree->cell_starts[tree->own_cell + 1] - start);
}

static const char *read_tray(const struct board *board, int member, struct share share)
{
    board_count_read(board, member, share.bytes);
    board_profile_read(board, member, share.bytes);
    return board_tray(board, member) + share.start;
}

/* The leader's tray ends up with the result of its cell. */
static void reduce_within_cell(struct board *board, const struct operands *operands, size_t bytes)
{
    const struct tree *tree = &board->tree;
    const int *member = tree->order + tree->cell_starts[tree->own_cell],
              *end = tree->order + tree->cell_starts[tree->own_cell + 1];
    struct share share = share_in_cell(tree, bytes);
    char *sum = (char *)read_tray(board, *member, share);

    while (++member < end)
        combine(operands, read_tray(board, *member, share), sum, sum, share.bytes);
}

/* In a flat tree, this member's own share is still in the program's buffer. */
static void reduce_across_cells(struct board *board, const struct operands *operands,
                                const char *piece, struct share share)
{
    const struct tree *tree = &board->tree;
    char *result = board_tray(board, tree->size) + share.start;
    const char *value = NULL;

    for (int cell = 0; cell < tree->cell_count; cell++) {
        const char *next = tree_is_flat(tree) && cell == tree->own_cell
                               ? piece + share.start
                               : read_tray(board, tree->order[tree->cell_starts[cell]], share);

        if (cell)
            combine(operands, next, value, result, share.bytes);
        value = cell ? result : next;
    }
}

static void collect_shares(const struct board *board, char *out, size_t bytes)
{
    int size = board->tree.size;

    copy(out, board_tray(board, size), bytes);
    for (int member = 0; member < size; member++) {
        board_count_read(board, member, share_of(bytes, member, size).bytes);
        board_profile_read(board, member, share_of(bytes, member, size).bytes);
    }
}

/* All members work at once. The result goes to those that have an `out`. */
static void reduce_in_shares(struct board *board, const struct operands *operands)
{
    const struct tree *tree = &board->tree;
    char *tray = board_tray(board, tree->rank);

    for (size_t done = 0; done < operands->bytes; done += BOARD_TRAY_BYTES) {
        size_t bytes = smaller(operands->bytes - done, BOARD_TRAY_BYTES);
        struct share share = share_of(bytes, tree->rank, tree->size);
        size_t after = tree_is_flat(tree) ? share.start + share.bytes : share.start;
        const char *piece = operands->in + done;

        copy(tray, piece, share.start);
        copy(tray + after, piece + after, bytes - after);
        wait_for_all(board, operands);
        if (!tree_is_flat(tree)) {
            reduce_within_cell(board, operands, bytes);
            wait_for_all(board, operands);
        }
        reduce_across_cells(board, operands, piece, share);
        wait_for_all(board, operands);
        if (operands->out)
            collect_shares(board, operands->out + done, bytes);
    }
}

/* Each reduces its share in the other's tray, where the other then finds the result. A cache line
 * thus crosses twice, where two channels would also have to take it back twice. */
static void reduce_between_two(struct board *board, const struct operands *operands)
{
    int rank = board->tree.rank, other = !rank;
    char *own = board_tray(board, rank), *theirs = board_tray(board, other);

    for (size_t done = 0; done < operands->bytes; done += 2UL * BOARD_TRAY_BYTES) {
        size_t bytes = smaller(operands->bytes - done, 2UL * BOARD_TRAY_BYTES);
        struct share kept = share_of(bytes, rank, 2), given = share_of(bytes, other, 2);

        copy(own, operands->in + done + given.start, given.bytes);
        wait_for_all(board, operands);
        combine(operands, operands->in + done + kept.start, theirs, theirs, kept.bytes);
        copy(operands->out + done + kept.start, theirs, kept.bytes);
        wait_for_all(board, operands);
        copy(operands->out + done + given.start, own, given.bytes);
        board_count_read(board, other, bytes);
        board_profile_read(board, other, bytes);
    }
}

/* Boards hold plain arrays, and no function of the program ever sees one. */
INLINE struct board *board_for(const struct plan *plan, struct reduction how)
{
    if (!op_is_predefined(how.op) || !how.type->predefined || !how.type->dense || !how.type->size)
        return NULL;
    return board_of(plan);
}

INLINE struct operands operands_of(struct reduction how, const void *in, void *out, size_t count)
{
    return (struct operands){kernel_for(how.op->operation, how.type->scalar), how.type->size,
                             count * how.type->size, in, out};
}

static bool order_matters(struct reduction how)
{
    return how.type->family & (FAMILY_FLOATING | FAMILY_COMPLEX);
}

static void reduce_by_messages(struct plan *plan, const struct board *board, struct reduction how,
                               const void *in, void *out, size_t count, int root)
{
    struct bearing bearing = tree_bearing(&board->tree, root);

    if (bearing.toward != NO_MEMBER && !bearing.is_end)
        out = plan_scratch_items(plan, count, how.type);
    for (int i = 0; i < bearing.count; i++) {
        int member = board->tree.neighbours[i];

        if (member == bearing.toward)
            continue;
        plan_receive_combined(plan, board->team.members[member], how, in, out, count);
        plan_wait(plan);
        in = out;
    }
    if (bearing.toward != NO_MEMBER) {
        plan_send(plan, board->team.members[bearing.toward], span_of(in, count, how.type));
        plan_wait(plan);
    }
}

bool near_reduce(struct plan *plan, struct reduction how, const void *in, void *out, size_t count,
                 int root)
{
    struct board *board = board_for(plan, how);

    if (!board || suits_channel(board, count * how.type->size))
        return false;

    struct operands operands = operands_of(how, in, board->tree.rank == root ? out : NULL, count);
    bool large = operands.bytes > WAITING_BYTES;

    if (!is_ready(board, plan, large)) {
        if (large || !order_matters(how))
            return false;
        reduce_by_messages(plan, board, how, in, out, count, root);
    } else if (large && board->tree.size > 4 && !job.crowded) {
        reduce_in_shares(board, &operands);
    } else {
        reduce_in_pieces(board, &operands, root);
    }
    return true;
}

bool near_allreduce(struct plan *plan, struct reduction how, const void *in, void *out,
                    size_t count)
{
    struct board *board = board_for(plan, how);

    if (!board)
        return false;

    const struct tree *tree = &board->tree;
    struct operands operands = operands_of(how, in, out, count);
    size_t readings = tree_is_flat(tree) ? (size_t)tree->size : 2 * (size_t)TREE_WIDTH;
    bool large = operands.bytes * readings > READ_MOST;

    if (suits_channel(board, operands.bytes) && !(large && habits_of_processor().answers_in_place))
        return false;
    if (UNLIKELY(!is_ready_to_meet(board, plan, large))) {
        if (large || !order_matters(how))
            return false;

        struct team team = team_from(&board->team, tree->first_top);

        reduce_by_messages(plan, board, how, in, out, count, tree->first_top);
        team_broadcast(plan, &team, span_of(out, count, how.type));
    } else if (large && tree->size == 2) {
        reduce_between_two(board, &operands);
    } else if (large) {
        reduce_in_shares(board, &operands);
    } else {
        meet(board, &operands, operands.bytes);
    }
    return true;
}

/* Where each member is a neighbour of all others, and all that it has for them fits in one step. */
INLINE struct board *board_for_exchange(struct plan *plan, size_t bytes)
{
    struct board *board = board_of(plan);

    return board && bytes && bytes <= BOARD_PIECE_BYTES && tree_is_flat(&board->tree) &&
                   !suits_channel(board, bytes) && is_ready_to_meet(board, plan, false)
               ? board
               : NULL;
}

/* Posts this step's note, and takes a block from so far into every other member's. */
INLINE void swap_notes(struct board *board, struct mark before, const struct blocks *received,
                       size_t offset)
{
    const struct tree *tree = &board->tree;

    board_post(board, board->payload_bytes);
    for (int i = 0; i < tree->neighbour_count; i++) {
        int member = tree->neighbours[i];
        struct span block = blocks_at(received, member);

        await_agreement(board, member, board->payload_bytes);
        board_count_read(board, member, block.bytes);
        span_write(&block, 0, board_payload(board, member) + offset, block.bytes);
    }
    board_finish_steps(board);
    board->free = before;
}

bool near_allgather(struct plan *plan, const struct span *own, const struct blocks *all)
{
    struct span block = blocks_at(all, plan->comm->local->rank);
    struct board *board = board_for_exchange(plan, block.bytes);

    if (!board)
        return false;

    struct mark before = board->now;

    if (own)
        plan_copy(plan, block, *own);
    board_begin_step(board, block.bytes);
    span_read(&block, 0, board_room(board), block.bytes);
    swap_notes(board, before, all, 0);
    return true;
}

bool near_alltoall(struct plan *plan, const struct blocks *sent, const struct blocks *received)
{
    int rank = plan->comm->local->rank, size = plan->comm->local->size;
    size_t bytes = blocks_at(received, 0).bytes;
    struct board *board = board_for_exchange(plan, bytes * (size_t)size);

    if (!board)
        return false;

    struct mark before = board->now;

    board_begin_step(board, bytes * (size_t)size);

    char *room = board_room(board);

    for (int member = 0; member < size; member++) {
        struct span block = blocks_at(sent, member);

        if (member != rank)
            span_read(&block, 0, room + (size_t)member * bytes, smaller(block.bytes, bytes));
    }
    swap_notes(board, before, received, (size_t)rank * bytes);
    plan_copy(plan, blocks_at(received, rank), blocks_at(sent, rank));
    return true;
}
