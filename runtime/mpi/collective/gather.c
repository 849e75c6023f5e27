/* Moving one block for each rank: to a root, from a root, or to all. */
#include "runtime/mpi/collective/collective.h"
#include "runtime/mpi/collective/near.h"

enum {
    /* Small blocks travel through a tree, and larger ones straight to or from the root. */
    TREE_BLOCK_BYTES = 2048,
    TREE_RANKS = 8,
    /* Unequal blocks are packed together while that costs less than a ring's many steps. */
    PACKED_BYTES = 512 << 10
};

void team_gather(struct plan *plan, const struct team *team, const struct partition *whole)
{
    int subtree = team_subtree(team), rank = team->rank;

    for (int distance = 1; distance < subtree && rank + distance < team->size; distance *= 2)
        plan_receive(plan, team_member(team, rank + distance),
                     partition_span(whole, team, rank + distance, rank + 2 * distance));
    plan_wait(plan);
    if (rank) {
        plan_send(plan, team_member(team, rank - subtree),
                  partition_span(whole, team, rank, rank + subtree));
        plan_wait(plan);
    }
}

void team_scatter(struct plan *plan, const struct team *team, const struct partition *whole)
{
    int subtree = team_subtree(team), rank = team->rank;

    if (rank) {
        plan_receive(plan, team_member(team, rank - subtree),
                     partition_span(whole, team, rank, rank + subtree));
        plan_wait(plan);
    }
    for (int distance = subtree / 2; distance; distance /= 2) {
        if (rank + distance < team->size)
            plan_send(plan, team_member(team, rank + distance),
                      partition_span(whole, team, rank + distance, rank + 2 * distance));
    }
    plan_wait(plan);
}

/* A member holds the pieces from its own onwards, and doubles their number in each round. That
 * takes the fewest rounds and moves the fewest bytes possible, for any number of members. */
void team_allgather(struct plan *plan, const struct team *team, const struct partition *whole,
                    bool root_has_all)
{
    int rounds = team->size > 1 ? 32 - __builtin_clz((unsigned)team->size - 1) : 0;

    for (int held = 1; rounds-- > 0;) {
        int wanted = ((team->size - 1) >> rounds) + 1;
        struct ranges out = ranges_of(team, team->rank, wanted - held),
                      in = ranges_of(team, team->rank + held, wanted - held);

        for (int i = 0; i < out.count && !(root_has_all && team->rank == held); i++)
            plan_send(plan, team_member(team, team->rank - held),
                      partition_span(whole, team, out.first[i], out.end[i]));
        for (int i = 0; i < in.count && !(root_has_all && team->rank == 0); i++)
            plan_receive(plan, team_member(team, team->rank + held),
                         partition_span(whole, team, in.first[i], in.end[i]));
        plan_wait(plan);
        held = wanted;
    }
}

static bool takes_tree(const struct comm *comm, size_t block_bytes)
{
    return !comm->inter && !comm->local->near && comm->local->size >= TREE_RANKS &&
           block_bytes <= TREE_BLOCK_BYTES;
}

/* Room for the packed blocks of this member's subtree. */
static struct partition subtree_room(struct plan *plan, const struct team *team, size_t block_bytes)
{
    size_t members = smaller((size_t)team_subtree(team), (size_t)(team->size - team->rank));
    char *room = plan_scratch(plan, members * block_bytes);

    return partition_of_bytes(displace(room, -(ptrdiff_t)((size_t)team->rank * block_bytes)),
                              (size_t)team->size * block_bytes);
}

static void gather_through_tree(struct plan *plan, const struct span *own, const struct blocks *all,
                                int root, size_t block_bytes)
{
    struct team everyone = team_of(plan->comm->local), team = team_from(&everyone, root);
    struct partition packed = subtree_room(plan, &team, block_bytes);

    if (own)
        plan_copy(plan, partition_span(&packed, &team, team.rank, team.rank + 1), *own);
    team_gather(plan, &team, &packed);
    for (int i = !own; team.rank == 0 && i < team.size; i++)
        plan_copy(plan, blocks_at(all, team_wrap(&team, root + i)),
                  partition_span(&packed, &team, i, i + 1));
}

static void scatter_through_tree(struct plan *plan, const struct blocks *all,
                                 const struct span *own, int root, size_t block_bytes)
{
    struct team everyone = team_of(plan->comm->local), team = team_from(&everyone, root);
    struct partition packed = subtree_room(plan, &team, block_bytes);

    for (int i = 0; team.rank == 0 && i < team.size; i++)
        plan_copy(plan, partition_span(&packed, &team, i, i + 1),
                  blocks_at(all, team_wrap(&team, root + i)));
    team_scatter(plan, &team, &packed);
    if (own)
        plan_copy(plan, *own, partition_span(&packed, &team, team.rank, team.rank + 1));
}

static void move_blocks(struct plan *plan, void (*move)(struct plan *, int, struct span),
                        const struct blocks *all)
{
    const struct group *others = plan->comm->remote;

    for (int i = 0; i < others->size; i++) {
        if (others->members[i] != job.rank)
            move(plan, others->members[i], blocks_at(all, i));
    }
}

void collective_gather(struct plan *plan, const struct span *own, const struct blocks *all,
                       int root, bool equal)
{
    const struct comm *comm = plan->comm;

    if (root == RANK_NOBODY)
        return;

    size_t block_bytes = own ? own->bytes : blocks_at(all, 0).bytes;

    if (equal && takes_tree(comm, block_bytes)) {
        gather_through_tree(plan, own, all, root, block_bytes);
    } else if (!comm_is_root(comm, root)) {
        ASSUME(own); /* only a root can gather in place */
        plan_send(plan, comm->remote->members[root], *own);
    } else {
        move_blocks(plan, plan_receive, all);
        if (own)
            plan_copy(plan, blocks_at(all, root), *own);
    }
    plan_wait(plan);
}

void collective_scatter(struct plan *plan, const struct blocks *all, const struct span *own,
                        int root, bool equal)
{
    const struct comm *comm = plan->comm;

    if (root == RANK_NOBODY)
        return;

    size_t block_bytes = comm_is_root(comm, root) ? blocks_at(all, 0).bytes : own->bytes;

    if (equal && takes_tree(comm, block_bytes)) {
        scatter_through_tree(plan, all, own, root, block_bytes);
    } else if (!comm_is_root(comm, root)) {
        plan_receive(plan, comm->remote->members[root], *own);
    } else {
        move_blocks(plan, plan_send, all);
        if (own)
            plan_copy(plan, *own, blocks_at(all, root));
    }
    plan_wait(plan);
}

/* Leaves the pieces of a team's members, which are those from `first` on, with its member 0. */
static void gather_flat(struct plan *plan, const struct team *team, const struct team *everyone,
                        const struct partition *whole, int first)
{
    if (team->rank)
        plan_send(plan, team_member(team, 0),
                  partition_span(whole, everyone, everyone->rank, everyone->rank + 1));
    for (int i = 1; !team->rank && i < team->size; i++)
        plan_receive(plan, team_member(team, i),
                     partition_span(whole, everyone, first + i, first + i + 1));
    plan_wait(plan);
}

static void allgather_in_place(struct plan *plan, const struct partition *whole)
{
    struct team team = team_of(plan->comm->local);
    struct span all = partition_span(whole, &team, 0, team.size);
    struct levels levels;

    if (team_is_crowded(&team)) {
        gather_flat(plan, &team, &team, whole, 0);
        broadcast_in_node(plan, &team, all);
    } else if (levels_find(plan, 0, &levels) && comm_hierarchy(plan->comm)->in_order) {
        gather_flat(plan, &levels.node, &team, whole, team.rank);
        if (levels.node.rank == 0) {
            size_t *starts = plan_scratch(plan, (size_t)levels.leaders.size * sizeof *starts);

            for (int i = 0; i < levels.leaders.size; i++)
                starts[i] =
                    partition_start(whole, &team, comm_hierarchy(plan->comm)->leader_ranks[i]);
            team_allgather(plan, &levels.leaders,
                           &(struct partition){whole->base, whole->type, whole->count, starts},
                           false);
        }
        broadcast_in_node(plan, &levels.node, all);
    } else {
        team_allgather(plan, &team, whole, false);
    }
}

static void allgather_around_ring(struct plan *plan, const struct team *team,
                                  const struct blocks *all)
{
    for (int step = 0; step < team->size - 1; step++) {
        plan_send(plan, team_member(team, team->rank + 1),
                  blocks_at(all, team_wrap(team, team->rank - step)));
        plan_receive(plan, team_member(team, team->rank - 1),
                     blocks_at(all, team_wrap(team, team->rank - step - 1)));
        plan_wait(plan);
    }
}

static void allgather_unequal(struct plan *plan, const struct team *team, const struct blocks *all)
{
    size_t *starts = plan_scratch(plan, (size_t)team->size * sizeof *starts), bytes = 0;

    for (int i = 0; i < team->size; bytes += all->spans[i++].bytes)
        starts[i] = bytes;
    if (bytes > PACKED_BYTES || team->size <= 3) {
        allgather_around_ring(plan, team, all);
        return;
    }

    struct partition packed = partition_of_bytes(plan_scratch(plan, bytes), bytes);

    packed.starts = starts;
    plan_copy(plan, partition_span(&packed, team, team->rank, team->rank + 1),
              all->spans[team->rank]);
    allgather_in_place(plan, &packed);
    for (int i = 0; i < team->size; i++)
        plan_copy(plan, all->spans[i], partition_span(&packed, team, i, i + 1));
}

void collective_allgather(struct plan *plan, const struct span *own, const struct blocks *all)
{
    const struct group *others = plan->comm->remote;
    struct team team = team_of(plan->comm->local);

    if (team.near && !plan->comm->inter && !all->spans && near_allgather(plan, own, all))
        return;
    /* Where aliased buffers count as in place, `own` may be NULL in only some members. */
    if (plan->comm->inter || (team.near && team.size <= 4 && !job.crowded)) {
        struct span sent = own ? *own : blocks_at(all, team.rank);

        for (int i = 0; i < others->size; i++) {
            if (others->members[i] != job.rank)
                plan_send(plan, others->members[i], sent);
        }
        move_blocks(plan, plan_receive, all);
        if (own && !plan->comm->inter)
            plan_copy(plan, blocks_at(all, team.rank), *own);
        plan_wait(plan);
        return;
    }
    if (own)
        plan_copy(plan, blocks_at(all, team.rank), *own);
    if (all->spans) {
        allgather_unequal(plan, &team, all);
    } else {
        struct partition whole = blocks_partition(all, team.size);

        allgather_in_place(plan, &whole);
    }
}
