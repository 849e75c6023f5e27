/* The calls that reduce. */
#include "runtime/mpi/api/counted/collective.h"

#define OPERANDS const void *sendbuf, void *recvbuf, COUNT count, MPI_Datatype datatype, MPI_Op op

/* Checks a buffer and the operation. */
INLINE int find_reduction(const void *buffer, MPI_Count count, MPI_Datatype datatype, MPI_Op op,
                          struct reduction *how)
{
    TRY(buffer_check(buffer, count, datatype, &how->type));
    return op_find_for(op, how->type, &how->op);
}

/* Replaces MPI_IN_PLACE. */
INLINE int find_operands(const struct plan *plan, const void **in, void *out, MPI_Count count,
                         MPI_Datatype datatype, MPI_Op op, struct reduction *how)
{
    TRY(find_reduction(out, count, datatype, op, how));
    if (plan->comm->inter || !is_alias_for_in_place(*in, out))
        TRY(alias_check(*in, out, (size_t)count));
    if (is_in_place(plan, *in))
        *in = out;
    return buffer_check(*in, count, datatype, &how->type);
}

COLLECTIVE(Reduce, Ireduce, (sendbuf, recvbuf, count, datatype, op, root), OPERANDS, int root)
{
    struct reduction how;

    TRY(root_find(plan->comm, &root));
    if (root == RANK_NOBODY)
        return MPI_SUCCESS;
    if (root != RANK_ROOT && comm_is_root(plan->comm, root))
        TRY(find_operands(plan, &sendbuf, recvbuf, count, datatype, op, &how));
    else
        TRY(find_reduction(root == RANK_ROOT ? recvbuf : sendbuf, count, datatype, op, &how));
    collective_reduce(plan, how, sendbuf, recvbuf, (size_t)count, root);
    return MPI_SUCCESS;
}

COLLECTIVE(Allreduce, Iallreduce, (sendbuf, recvbuf, count, datatype, op), OPERANDS)
{
    struct reduction how;

    TRY(find_operands(plan, &sendbuf, recvbuf, count, datatype, op, &how));
    collective_allreduce(plan, how, sendbuf, recvbuf, (size_t)count);
    return MPI_SUCCESS;
}

static int scan(struct plan *plan, OPERANDS, bool inclusive)
{
    struct reduction how;

    REQUIRE(!plan->comm->inter, ERROR_COMM, "comm is an intercommunicator");
    if (!inclusive && plan->comm->local->rank == 0 && !recvbuf && sendbuf != MPI_IN_PLACE)
        TRY(find_reduction(sendbuf, count, datatype, op, &how));
    else
        TRY(find_operands(plan, &sendbuf, recvbuf, count, datatype, op, &how));
    collective_scan(plan, how, sendbuf, recvbuf, (size_t)count, inclusive);
    return MPI_SUCCESS;
}

COLLECTIVE(Scan, Iscan, (sendbuf, recvbuf, count, datatype, op), OPERANDS)
{
    return scan(plan, sendbuf, recvbuf, count, datatype, op, true);
}

COLLECTIVE(Exscan, Iexscan, (sendbuf, recvbuf, count, datatype, op), OPERANDS)
{
    return scan(plan, sendbuf, recvbuf, count, datatype, op, false);
}

/* `count` is this rank's. */
static int reduce_scatter(struct plan *plan, OPERANDS, size_t total, const size_t *starts)
{
    const void *in = is_in_place(plan, sendbuf) ? recvbuf : sendbuf;
    struct reduction how;

    TRY(find_reduction(recvbuf, count, datatype, op, &how));
    if (plan->comm->inter || !is_alias_for_in_place(sendbuf, recvbuf))
        TRY(alias_check(sendbuf, recvbuf, (size_t)count));
    TRY(buffer_check(in, (MPI_Count)total, datatype, &how.type));
    collective_reduce_scatter(plan, how, &(struct partition){(char *)in, how.type, total, starts},
                              recvbuf);
    return MPI_SUCCESS;
}

COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, (sendbuf, recvbuf, count, datatype, op),
           OPERANDS)
{
    return reduce_scatter(plan, sendbuf, recvbuf, count, datatype, op,
                          (size_t)count * (size_t)plan->comm->local->size, NULL);
}

COLLECTIVE(Reduce_scatter, Ireduce_scatter, (sendbuf, recvbuf, recvcounts, datatype, op),
           const void *sendbuf, void *recvbuf, const COUNT recvcounts[], MPI_Datatype datatype,
           MPI_Op op)
{
    const struct group *group = plan->comm->local;
    size_t *starts = plan_scratch(plan, (size_t)group->size * sizeof *starts), total = 0;

    NEED(recvcounts);
    for (int i = 0; i < group->size; i++) {
        NOT_NEGATIVE(recvcounts[i], ERROR_COUNT);
        starts[i] = total;
        total += (size_t)recvcounts[i];
    }
    return reduce_scatter(plan, sendbuf, recvbuf, recvcounts[group->rank], datatype, op, total,
                          starts);
}

COUNTED(Reduce_local, const void *inbuf, void *inoutbuf, COUNT count, MPI_Datatype datatype,
        MPI_Op op)
{
    ENTER();
    struct reduction how;

    TRY(find_reduction(inbuf, count, datatype, op, &how));
    TRY(buffer_check(inoutbuf, count, datatype, &how.type));
    REQUIRE(inbuf != inoutbuf || !inbuf || !count, ERROR_BUFFER, "inbuf is inoutbuf");
    op_apply(how.op, inbuf, inoutbuf, inoutbuf, (size_t)count, how.type);
    return MPI_SUCCESS;
}
