/* What MPI 4 and 5 added, on two ranks or more. `newer sessions` never calls MPI_Init. */
#include "expect.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static int rank, size;

static MPI_Comm comm_of_set(MPI_Session session, const char *set)
{
    MPI_Group group;
    MPI_Comm comm;

    MPI_Group_from_session_pset(session, set, &group);
    MPI_Comm_create_from_group(group, "newer", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Group_free(&group);
    return comm;
}

static void a_session_lends_its_buffer(MPI_Session session, MPI_Comm comm)
{
    char buffer[MPI_BSEND_OVERHEAD + sizeof(int)];
    MPI_Comm part;
    void *detached;
    int value = 0;

    MPI_Comm_split(comm, rank, 0, &part);
    FAILS(MPI_Bsend(&size, 1, MPI_INT, 0, 0, part), MPI_ERR_BUFFER);
    MPI_Session_attach_buffer(session, buffer, sizeof buffer);
    EQUAL(MPI_Bsend(&size, 1, MPI_INT, 0, 0, part), MPI_SUCCESS);
    MPI_Recv(&value, 1, MPI_INT, 0, 0, part, MPI_STATUS_IGNORE);
    EQUAL(value, size);
    MPI_Session_detach_buffer(session, &detached, &value);
    EQUAL(detached == buffer, true);
    MPI_Comm_free(&part);
}

static void use_a_session(void)
{
    char name[MPI_MAX_PSET_NAME_LEN];
    int length = 0, sum;
    MPI_Session session;
    MPI_Group group;
    MPI_Info info;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, NULL);
    EQUAL(length, sizeof "mpi://WORLD");
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, name);
    FAILS(MPI_Group_from_session_pset(session, "mpi://NOBODY", &group), MPI_ERR_ARG);

    MPI_Comm comm = comm_of_set(session, name);

    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    EQUAL(size > 1 && sum == size * (size - 1) / 2, true);
    MPI_Session_get_pset_info(session, name, &info);
    MPI_Info_get_string(info, "mpi_size", &(int){sizeof name}, name, &(int){0});
    EQUAL(strtol(name, NULL, 10), size);
    MPI_Info_free(&info);
    a_session_lends_its_buffer(session, comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    EQUAL(session == MPI_SESSION_NULL, true);
}

/* Two sends have one tag, start in the other order, and are cut otherwise than their receives. */
static void partitions_pair_in_the_order_of_making(int items)
{
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, arrived = 0;
    int *out = malloc(sizeof(int) * 2 * (size_t)items),
        *in = malloc(sizeof(int) * 2 * (size_t)items);
    MPI_Request requests[4];
    MPI_Status statuses[4];

    for (int i = 0; i < 2; i++)
        MPI_Precv_init(in + i * items, 2, items / 2, MPI_INT, previous, 7, WORLD, MPI_INFO_NULL,
                       &requests[i]);
    MPI_Startall(2, requests);
    MPI_Parrived(requests[0], 1, &arrived);
    EQUAL(arrived, false);
    MPI_Barrier(WORLD);
    for (int i = 0; i < 2; i++)
        MPI_Psend_init(out + i * items, 4, items / 4, MPI_INT, next, 7, WORLD, MPI_INFO_NULL,
                       &requests[2 + i]);
    FAILS(MPI_Pready(0, requests[2]), MPI_ERR_REQUEST);
    for (int round = 0; round < 3; round++) {
        if (round)
            MPI_Startall(2, requests);
        MPI_Start(&requests[3]);
        MPI_Start(&requests[2]);
        for (int i = 0; i < 2 * items; i++)
            out[i] = i + round + rank;
        MPI_Pready_range(0, 3, requests[3]);
        MPI_Pready_list(3, (int[]){3, 0, 2}, requests[2]);
        FAILS(MPI_Pready(0, requests[2]), MPI_ERR_ARG);
        FAILS(MPI_Pready(4, requests[2]), MPI_ERR_ARG);
        MPI_Pready(1, requests[2]);
        for (arrived = false; !arrived;)
            MPI_Parrived(requests[0], 0, &arrived);
        EQUAL(in[0], round + previous);
        MPI_Waitall(4, requests, statuses);
        EQUAL(statuses[1].MPI_SOURCE == previous && statuses[1].MPI_TAG == 7, true);
        for (int i = 0; i < 2 * items; i++)
            EQUAL(in[i], i + round + previous);
    }
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
    free(out);
    free(in);
}

static void blocking_and_nonblocking_collectives_may_cross(void)
{
    MPI_Request request;
    int one = 1, sum = 0;

    if (rank % 2)
        MPI_Barrier(WORLD);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    if (rank % 2 == 0)
        MPI_Barrier(WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EQUAL(sum, size);
}

static uint16_t reduced(uint16_t left, uint16_t right, MPI_Datatype type, MPI_Op op)
{
    MPI_Reduce_local(&left, &right, 1, type, op);
    return right;
}

static void narrow_and_wide_types_compute(void)
{
    __int128 wide = (__int128)1 << 100, less = -wide;
    uint16_t i[2] = {0, 0x3c00}, square[2] = {0, 0x3c00};

    EQUAL(reduced(0x3c00, 0x4000, MPI_REAL2, MPI_SUM), 0x4200);  /* 1 + 2 */
    EQUAL(reduced(0x6800, 0x3c00, MPI_REAL2, MPI_SUM), 0x6800);  /* 2049 goes down to the even */
    EQUAL(reduced(0x6801, 0x3c00, MPI_REAL2, MPI_SUM), 0x6802);  /* and 2051 up */
    EQUAL(reduced(0x7bff, 0x4c00, MPI_REAL2, MPI_SUM), 0x7c00);  /* 65520 is infinite */
    EQUAL(reduced(0x0003, 0x3800, MPI_REAL2, MPI_PROD), 0x0002); /* half of a subnormal */
    EQUAL(reduced(0xbc00, 0xc000, MPI_REAL2, MPI_MAX), 0xbc00);
    for (unsigned bits = 0; bits <= 0x7c00; bits++)
        EQUAL(reduced((uint16_t)bits, 0xbc00, MPI_REAL2, MPI_PROD), bits | 0x8000);
#ifdef MPIX_BFLOAT16
    EQUAL(reduced(0x3f80, 0x4000, MPIX_BFLOAT16, MPI_SUM), 0x4040);
    EQUAL(reduced(0x3c00, 0x4000, MPIX_C_FLOAT16, MPI_SUM), 0x4200);
#endif
    MPI_Reduce_local(i, square, 1, MPI_COMPLEX4, MPI_PROD);
    EQUAL(square[0] == 0xbc00 && square[1] == 0, true);
    MPI_Reduce_local(&wide, &less, 1, MPI_INTEGER16, MPI_MAX);
    MPI_Allreduce(MPI_IN_PLACE, &less, 1, MPI_INTEGER16, MPI_SUM, WORLD);
    EQUAL(less == wide * size, true);
}

static void the_widest_integer_is_swapped_atomically(void)
{
    __int128 *word, wide = (__int128)3 << 100, zero = 0, before = -1;
    MPI_Win window;

    MPI_Win_allocate(sizeof *word, 1, MPI_INFO_NULL, WORLD, &word, &window);
    *word = 0;
    MPI_Win_fence(0, window);
    MPI_Compare_and_swap(&wide, &zero, &before, MPI_INTEGER16, (rank + 1) % size, 0, window);
    MPI_Win_fence(0, window);
    EQUAL(before == 0 && *word == wide, true);
    MPI_Win_free(&window);
}

static void handles_are_integers_too(void)
{
    MPI_Datatype type;
    int major, minor;

    MPI_Type_contiguous(2, MPI_INT, &type);
    EQUAL(MPI_Type_fromint(MPI_Type_toint(type)) == type, true);
    EQUAL(MPI_Comm_fromint(MPI_Comm_toint(WORLD)) == WORLD, true);
    MPI_Abi_get_version(&major, &minor);
#ifdef MPI_ABI_VERSION
    EQUAL(major == 1 && minor == 0 && MPI_Comm_toint(WORLD) == 0x101 && MPI_Type_toint(type) > 4095,
          true);
#else
    EQUAL(major == -1 && minor == -1, true);
#endif
    MPI_Type_free(&type);
}

static void an_error_class_is_removed_last(void)
{
    int class, code;

    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "mine");
    FAILS(MPI_Remove_error_code(code), MPI_ERR_ARG);
    EQUAL(MPI_Remove_error_string(code), MPI_SUCCESS);
    FAILS(MPI_Remove_error_class(class), MPI_ERR_ARG);
    EQUAL(MPI_Remove_error_code(code), MPI_SUCCESS);
    EQUAL(MPI_Remove_error_class(class), MPI_SUCCESS);
}

static void removed_error_codes_are_used_again(void)
{
    int first, second, again;

    MPI_Add_error_code(MPI_ERR_IO, &first);
    MPI_Add_error_code(MPI_ERR_IO, &second);
    MPI_Remove_error_code(first);
    MPI_Add_error_code(MPI_ERR_OP, &again);
    EQUAL(again, first);
    FAILS(again, MPI_ERR_OP);
    FAILS(second, MPI_ERR_IO);
}

static void new_communicators_keep_their_hints(void)
{
    static const char key[] = "mpi_assert_no_any_tag";
    MPI_Comm made[3];
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, key, "true");
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, info, &made[0]);
    MPI_Dist_graph_create(WORLD, 1, &rank, &(int){1}, &rank, &size, info, false, &made[1]);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &rank, &size, 1, &rank, &size, info, false, &made[2]);
    MPI_Info_free(&info);
    for (int i = 0; i < 3; i++) {
        char value[8] = "";

        MPI_Comm_get_info(made[i], &info);
        MPI_Info_get_string(info, key, &(int){sizeof value}, value, &(int){0});
        EQUAL(strcmp(value, "true"), 0);
        MPI_Info_free(&info);
        MPI_Comm_free(&made[i]);
    }
}

static void a_hardware_resource_splits_a_communicator(void)
{
    char key[MPI_MAX_INFO_KEY + 1];
    MPI_Info resources, wish;
    MPI_Comm node;
    int node_size;

    MPI_Get_hw_resource_info(&resources);
    MPI_Info_get_nthkey(resources, 0, key);
    MPI_Info_create(&wish);
    MPI_Info_set(wish, "mpi_hw_resource_type", key);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, wish, &node);
    MPI_Comm_size(node, &node_size);
    EQUAL(node_size, size);
    MPI_Comm_free(&node);
    MPI_Info_free(&wish);
    MPI_Info_free(&resources);
}

static void a_flush_waits_only_for_earlier_messages(void)
{
    static char data[1 << 20];
    MPI_Request flush;
    int done = false;

    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(data, sizeof data, MPI_CHAR, 0, 1, MPI_COMM_SELF);
    MPI_Buffer_iflush(&flush);
    MPI_Bsend(data, sizeof data, MPI_CHAR, 0, 2, MPI_COMM_SELF);
    MPI_Bsend(data, sizeof data, MPI_CHAR, 0, 3, MPI_COMM_SELF);
    for (int tag = 2; tag >= 1; tag--) {
        MPI_Recv(data, sizeof data, MPI_CHAR, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        for (int tries = 0; !done && tries < 10; tries++)
            MPI_Test(&flush, &done, MPI_STATUS_IGNORE);
        EQUAL(done, tag == 1);
    }
    MPI_Recv(data, sizeof data, MPI_CHAR, 0, 3, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

static void an_exclusive_scan_works_in_place_at_the_bottom(void)
{
    MPI_Datatype absolute;
    MPI_Aint address;
    int value = 1;

    MPI_Get_address(&value, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &absolute);
    MPI_Type_commit(&absolute);
    EQUAL(MPI_Exscan(MPI_IN_PLACE, MPI_BOTTOM, 1, absolute, MPI_SUM, WORLD), MPI_SUCCESS);
    EQUAL(value, rank ? rank : 1);
    MPI_Type_free(&absolute);
}

static void a_grid_without_dimensions_follows_the_abi(void)
{
    MPI_Comm line, point;
    int major;

    MPI_Abi_get_version(&major, &(int){0});
    MPI_Cart_create(WORLD, 1, &size, &(int){false}, false, &line);
    MPI_Cart_sub(line, &(int){false}, &point);
    EQUAL(point != MPI_COMM_NULL, rank == 0 || major > 0);
    if (point != MPI_COMM_NULL)
        MPI_Comm_free(&point);
    MPI_Comm_free(&line);
}

int main(int count, char **arguments)
{
    use_a_session();
    use_a_session();
    if (count == 2 && strcmp(arguments[1], "sessions") == 0)
        return 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    partitions_pair_in_the_order_of_making(8);
    partitions_pair_in_the_order_of_making(200000);
    blocking_and_nonblocking_collectives_may_cross();
    narrow_and_wide_types_compute();
    the_widest_integer_is_swapped_atomically();
    handles_are_integers_too();
    an_error_class_is_removed_last();
    removed_error_codes_are_used_again();
    new_communicators_keep_their_hints();
    a_hardware_resource_splits_a_communicator();
    a_flush_waits_only_for_earlier_messages();
    an_exclusive_scan_works_in_place_at_the_bottom();
    a_grid_without_dimensions_follows_the_abi();
    MPI_Finalize();
    use_a_session();
    return 0;
}
