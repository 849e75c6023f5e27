// The MPI:: classes: a user's operation, an error handler and exceptions.
#include <mpi.h>

#include <cstdio>

static int handled, calls;

static void add(const void *in, void *inout, int count, const MPI::Datatype &)
{
    for (int i = 0; i < count; i++)
        static_cast<int *>(inout)[i] += static_cast<const int *>(in)[i];
}

static void handle(MPI::Comm &comm, int *code, ...)
{
    handled = comm.Get_size() > 0 ? MPI::Get_error_class(*code) : 0;
    calls++;
}

int main()
{
    MPI::Init();
    MPI::Intracomm comm = MPI::COMM_WORLD.Dup();
    int own = comm.Get_rank() + 1, total = 0;
    MPI::Op op;

    op.Init(add, true);
    comm.Allreduce(&own, &total, 1, MPI::INT, op);
    comm.Set_errhandler(MPI::Comm::Create_errhandler(handle));
    comm.Call_errhandler(MPI_ERR_TAG);
    if (handled != MPI_ERR_TAG)
        return 1;
    comm.Iprobe(comm.Get_size(), 0);
    if (handled != MPI_ERR_RANK || calls != 2)
        return 4;
    comm.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        comm.Send(&own, 1, MPI::INT, comm.Get_size(), 0);
        return 2;
    } catch (MPI::Exception &failure) {
        if (failure.Get_error_class() != MPI_ERR_RANK)
            return 3;
    }
    if (own == 1)
        std::printf("sum %d\n", total);
    MPI::Finalize();
}
