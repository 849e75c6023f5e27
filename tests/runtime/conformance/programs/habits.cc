// What programs rely on under Open MPI, and its MPI:: classes with a user's operation.
#include <mpi.h>

#include <cstdio>

static void add(const void *in, void *inout, int count, const MPI::Datatype &)
{
    for (int i = 0; i < count; i++)
        static_cast<int *>(inout)[i] += static_cast<const int *>(in)[i];
}

// Rank 1 has nothing to give, so nothing shows that it too gathers in place.
static bool gathers_unequal_blocks(MPI_Comm comm, int rank)
{
    int counts[] = {1, 0, 2}, places[] = {0, 1, 1}, all[3] = {};

    for (int i = 0; i < counts[rank]; i++)
        all[places[rank] + i] = places[rank] + i + 1;
    MPI_Allgatherv(all + places[rank], counts[rank], MPI_INT, all, counts, places, MPI_INT, comm);
    return all[0] == 1 && all[1] == 2 && all[2] == 3;
}

static bool scatters_sums(MPI_Comm comm, int rank)
{
    int all[] = {1, 2, 3};

    MPI_Reduce_scatter_block(all, all, 1, MPI_INT, MPI_SUM, comm);
    return all[0] == 3 * (rank + 1);
}

int main()
{
    MPI::Init();
    MPI::Intracomm comm = MPI::COMM_WORLD.Dup();
    int rank = comm.Get_rank(), own = rank + 1, total = 0, all[3];
    unsigned char byte = own;
    MPI::Op op;

    op.Init(add, true);
    comm.Allreduce(&own, &total, 1, MPI::INT, op);

    all[rank] = own;
    MPI_Allgather(&all[rank], 1, MPI_INT, all, 1, MPI_INT, comm);
    MPI_Allreduce(&byte, &byte, 1, MPI_BYTE, MPI_SUM, comm);
    if (all[0] + all[1] + all[2] != total || byte != total)
        return 1;
    if (!gathers_unequal_blocks(comm, rank) || !scatters_sums(comm, rank))
        return 3;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (MPI_Send(&own, 1, MPI_INT, 3, 0, comm) != MPI_ERR_RANK)
        return 2;
    if (rank == 0)
        std::printf("sum %d\n", total);
    MPI::Finalize();
}
