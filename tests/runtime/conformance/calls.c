/* `calls` checks calls that no other test here makes, and behaviour that programs written for MPICH
 * rely on. `calls NAME...` checks that each named call answers "unsupported". */
#include "expect.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

static void is_unsupported(const char *name)
{
    /* Whichever argument is the communicator, it is a valid one. */
    const long any = MPI_COMM_WORLD;
    int (*call)(long, long, long, long, long, long, long, long, long) = dlsym(RTLD_DEFAULT, name);

    puts(name);
    EQUAL(call != NULL, true);
    if (call)
        FAILS(call(any, any, any, any, any, any, any, any, any), MPI_ERR_UNSUPPORTED_OPERATION);
}

/* Before MPI_Init. */
static void a_tool_chooses_the_transport(void)
{
    MPI_T_cvar_handle handle;
    char value[256];
    int index, count;

    EQUAL(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    EQUAL(MPI_T_init_thread(MPI_THREAD_SINGLE, &count), MPI_SUCCESS);
    EQUAL(MPI_T_cvar_get_index("anything", &index), MPI_T_ERR_INVALID_NAME);
    EQUAL(MPI_T_cvar_get_index("VFLOOM_TRANSPORT", &index), MPI_SUCCESS);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
    EQUAL(count, sizeof value);
    EQUAL(MPI_T_cvar_write(handle, "tcp"), MPI_SUCCESS);
    MPI_T_cvar_read(handle, value);
    EQUAL(strcmp(value, "tcp"), 0);
    MPI_T_cvar_handle_free(&handle);
}

static void a_tool_counts_messages(int rank)
{
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    MPI_T_cvar_handle setting;
    unsigned long messages = 9;
    int index, count;

    MPI_T_cvar_handle_alloc(0, NULL, &setting, &count);
    EQUAL(MPI_T_cvar_write(setting, "shm"), MPI_T_ERR_CVAR_SET_NEVER);
    MPI_Barrier(MPI_COMM_WORLD);
    EQUAL(MPI_T_pvar_get_index("network_messages", MPI_T_PVAR_CLASS_COUNTER, &index), MPI_SUCCESS);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
    EQUAL(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
    EQUAL(MPI_T_pvar_stop(session, handle), MPI_T_ERR_PVAR_NO_STARTSTOP);
    /* Rank 1 sends only in answer, and goes on only when rank 0 has read the counter. */
    for (int i = 0; i < 3; i++) {
        if (rank == 0)
            MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_T_pvar_read(session, handle, &messages);
    MPI_Bcast(&messages, 1, MPI_UNSIGNED_LONG, 0, MPI_COMM_WORLD);
    EQUAL(messages, 3);
    EQUAL(MPI_T_pvar_session_free(&session), MPI_SUCCESS);
    EQUAL(MPI_T_finalize(), MPI_SUCCESS);
    EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
}

static void communicators_come_from_groups(int rank)
{
    MPI_Group world, own, other;
    MPI_Comm comm;
    int heard = -1;

    MPI_Comm_get_parent(&comm);
    EQUAL(comm, MPI_COMM_NULL);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &own);
    MPI_Group_excl(world, 1, &rank, &other);
    MPI_Intercomm_create_from_groups(own, 0, other, 0, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                                     &comm);
    MPI_Allreduce(&rank, &heard, 1, MPI_INT, MPI_SUM, comm);
    EQUAL(heard, 1 - rank);
    MPI_Comm_disconnect(&comm);
    EQUAL(comm, MPI_COMM_NULL);
    MPI_Group_free(&world);
    MPI_Group_free(&own);
    MPI_Group_free(&other);
}

static void a_refused_collective_can_be_repeated(int rank)
{
    int one = 1, sum = 0;

    if (rank == 0)
        FAILS(MPI_Reduce(&one, &one, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD), MPI_ERR_BUFFER);
    EQUAL(MPI_Reduce(&one, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD), MPI_SUCCESS);
    EQUAL(sum, rank ? 0 : 2);
}

static void a_refused_nonblocking_collective_can_be_repeated(int rank)
{
    int one = 1, sum = 0;
    MPI_Request request;

    if (rank == 0)
        FAILS(MPI_Iallreduce(&one, &one, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request),
              MPI_ERR_BUFFER);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    EQUAL(sum, 2);
    EQUAL(MPI_Barrier(MPI_COMM_WORLD), MPI_SUCCESS);
}

static void answers_are_those_of_mpich(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int dims[3] = {0}, five[5] = {0}, length;
    double truth = 2.5;
    MPI_Datatype pair;
    MPI_Aint bytes;
    MPI_Win window;
    void *base;

    MPI_Dims_create(5040, 3, dims);
    EQUAL(dims[0] == 21 && dims[1] == 16 && dims[2] == 15, true);
    MPI_Dims_create(98784, 5, five);
    EQUAL(memcmp(five, (int[]){14, 14, 9, 8, 7}, sizeof five), 0);
    MPI_Reduce_local(&(double){0}, &truth, 1, MPI_DOUBLE, MPI_LXOR);
    EQUAL(truth == 1, true);
    MPI_Type_get_name(MPI_C_FLOAT_COMPLEX, name, &length);
    EQUAL(strcmp(name, "MPI_C_COMPLEX"), 0);
    MPI_Win_get_name(MPI_WIN_NULL, name, &length);
    EQUAL(strcmp(name, "MPI_WIN_NULL"), 0);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &pair);
    EQUAL(pair, MPI_DOUBLE_INT);
    MPI_Win_allocate_shared(0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_shared_query(window, 1, &bytes, &length, &base);
    EQUAL(base, NULL);
    MPI_Win_free(&window);
}

static void the_handler_of_the_world_serves_objects_without_one(void)
{
    MPI_Errhandler handler;
    MPI_Win window;

    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_get_errhandler(window, &handler);
    EQUAL(handler, MPI_ERRORS_ARE_FATAL);
    FAILS(MPI_Win_complete(window), MPI_ERR_RMA_SYNC);
    FAILS(MPI_Comm_size(MPI_COMM_SELF, NULL), MPI_ERR_ARG);
    MPI_Win_free(&window);
}

static int environment_keys(void)
{
    MPI_Info info;
    int keys;

    MPI_Info_create_env(0, NULL, &info);
    MPI_Info_get_nkeys(info, &keys);
    MPI_Info_free(&info);
    return keys;
}

int main(int count, char **arguments)
{
    int rank, keys = environment_keys();

    if (count == 1)
        a_tool_chooses_the_transport();
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i < count; i++)
        is_unsupported(arguments[i]);
    if (count == 1) {
        EQUAL(environment_keys(), keys);
        a_tool_counts_messages(rank);
        communicators_come_from_groups(rank);
        a_refused_collective_can_be_repeated(rank);
        a_refused_nonblocking_collective_can_be_repeated(rank);
        answers_are_those_of_mpich();
        the_handler_of_the_world_serves_objects_without_one();
    }
    return MPI_Finalize();
}
