/* MPI-IO, checked against plain arithmetic and plain reads. Usage: files PATH, at any rank count.
 */
#include "expect.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum {
    SCRATCH = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
    SLOTS = 97, /* ints in a tile */
    TILES = 40,
    TOTAL = SLOTS * TILES,
    HEADER_BYTES = 13,
    UNTOUCHED = -1
};

static const char *path;
static int rank, size;

static MPI_File open_file(int mode)
{
    MPI_File file;

    EQUAL(MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

static int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;

    MPI_Get_count(status, type, &count);
    return count;
}

static MPI_Offset ask(int (*query)(MPI_File, MPI_Offset *), MPI_File file)
{
    MPI_Offset answer;

    query(file, &answer);
    return answer;
}

static void read_plainly(void *data, size_t bytes, off_t offset)
{
    MPI_Barrier(MPI_COMM_WORLD);

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    EQUAL(pread(fd, data, bytes, offset), bytes);
    close(fd);
    MPI_Barrier(MPI_COMM_WORLD);
}

static MPI_Datatype resized(MPI_Datatype type, MPI_Aint extent)
{
    MPI_Datatype result;

    MPI_Type_create_resized(type, 0, extent, &result);
    MPI_Type_commit(&result);
    return result;
}

/* The rank that a slot belongs to under this seed; `size` stands for nobody. */
static int owner(unsigned seed, int slot)
{
    unsigned mixed = (seed * 7919U + (unsigned)slot / (1 + seed % 5)) * 2654435761U;

    return (int)((mixed >> 16) % (unsigned)(size + 1));
}

/* Returns how many slots this rank has in a tile. */
static int view_own_slots(MPI_File file, unsigned seed, int slots[SLOTS])
{
    MPI_Datatype listed, tile;
    MPI_Info hints;
    int count = 0;

    for (int slot = 0; slot < SLOTS; slot++) {
        if (owner(seed, slot) == rank)
            slots[count++] = slot;
    }
    MPI_Type_create_indexed_block(count, 1, slots, MPI_INT, &listed);
    tile = resized(listed, SLOTS * sizeof(int));
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "cb_buffer_size", seed % 2 ? "1001" : "1000000");
    MPI_Info_set(hints, "cb_nodes", seed % 3 ? "3" : "1");
    MPI_File_set_view(file, HEADER_BYTES, MPI_INT, tile, "native", hints);
    MPI_Info_free(&hints);
    MPI_Type_free(&listed);
    MPI_Type_free(&tile);
    return count;
}

static void write_somehow(unsigned way, MPI_File file, const int *data, int count,
                          MPI_Datatype type)
{
    MPI_Request request;
    MPI_Status status;

    if (way == 0) {
        MPI_File_write(file, data, count, type, &status);
    } else if (way == 1) {
        MPI_File_iwrite_at_all(file, 0, data, count, type, &request);
        MPI_Wait(&request, &status); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    } else if (way == 2) {
        MPI_File_write_all_begin(file, data, count, type);
        MPI_File_write_all_end(file, data, &status);
    } else {
        MPI_File_write_at_all_c(file, 0, data, count, type, &status);
    }
    EQUAL(count_of(&status, type), count);
}

/* Every int in the file ends up holding its own index, or stays untouched. */
static void random_view(unsigned seed)
{
    static int whole[TOTAL], data[2 * TOTAL + 20], again[2 * TOTAL + 20];
    MPI_File file = open_file(SCRATCH);
    size_t step = 1 + seed / 4 % 2;
    MPI_Datatype spaced = resized(MPI_INT, (MPI_Aint)(step * sizeof(int)));
    MPI_Status status;
    int slots[SLOTS];

    memset(whole, 0xff, sizeof whole);
    MPI_File_write_at_all(file, HEADER_BYTES, whole, rank ? 0 : TOTAL, MPI_INT, &status);

    int each = view_own_slots(file, seed, slots), count = each * TILES;

    memset(data, 0, sizeof data);
    for (int i = 0; i < count; i++)
        data[(size_t)i * step] = i / each * SLOTS + slots[i % each];
    write_somehow(seed % 4, file, data, count, spaced);
    read_plainly(whole, sizeof whole, HEADER_BYTES);
    for (int i = 0; i < TOTAL; i++)
        EQUAL(whole[i], owner(seed, i % SLOTS) == size ? UNTOUCHED : i);

    /* The reads ask for more than the file has. */
    for (int collective = 0; collective < 2; collective++) {
        memset(again, 0, sizeof again);
        (collective ? MPI_File_read_at_all : MPI_File_read_at)(file, 0, again, count + 10, spaced,
                                                               &status);
        EQUAL(count_of(&status, spaced), count);
        EQUAL(memcmp(again, data, sizeof data), 0);
    }
    MPI_File_seek(file, 0, MPI_SEEK_END);
    EQUAL(ask(MPI_File_get_position, file), count);
    MPI_Type_free(&spaced);
    MPI_File_close(&file);
}

static void shared_pointer(void)
{
    enum {
        TURNS = 20
    };
    MPI_File file = open_file(SCRATCH);
    int total = size * (TURNS + 1), *all = calloc((size_t)total, sizeof *all), sum = 0;

    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    for (int turn = 0; turn < TURNS; turn++)
        MPI_File_write_shared(file, &(int){rank + 1}, 1, MPI_INT, MPI_STATUS_IGNORE);
    read_plainly(all, (size_t)total * sizeof *all, 0);
    EQUAL(ask(MPI_File_get_position_shared, file), total);
    for (int i = 0; i < size; i++)
        EQUAL(all[i], i);
    for (int i = size; i < total; i++)
        sum += all[i];
    EQUAL(sum, TURNS * size * (size + 1) / 2);
    MPI_File_seek_shared(file, -total, MPI_SEEK_END);
    MPI_File_read_ordered(file, all, 1, MPI_INT, MPI_STATUS_IGNORE);
    EQUAL(all[0], rank);
    free(all);
    MPI_File_close(&file);
}

/* A long takes four bytes there, and the gaps of a vector shrink with it. */
static void external32(void)
{
    static const unsigned char wanted[] = {0, 0, 1, 2, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xfe};
    MPI_File file = open_file(SCRATCH);
    long values[] = {0x102, -2}, again[] = {0, 0, 7};
    unsigned char stored[sizeof wanted];
    MPI_Datatype vector;
    MPI_Status status;
    MPI_Aint extent;

    MPI_Type_vector(2, 1, 2, MPI_LONG, &vector);
    MPI_Type_commit(&vector);
    MPI_File_set_view(file, 0, MPI_LONG, vector, "external32", MPI_INFO_NULL);
    MPI_File_get_type_extent(file, vector, &extent);
    EQUAL(extent, sizeof wanted);
    MPI_File_write_all(file, values, rank ? 0 : 2, MPI_LONG, &status);
    read_plainly(stored, sizeof stored, 0);
    EQUAL(memcmp(stored, wanted, sizeof wanted), 0);
    MPI_File_read_at(file, 0, again, 3, MPI_LONG, &status);
    EQUAL(count_of(&status, MPI_LONG), 2);
    EQUAL(again[0] == 0x102 && again[1] == -2 && again[2] == 7, true);
    MPI_Type_free(&vector);
    MPI_File_close(&file);
}

// NOLINTBEGIN(readability-non-const-parameter)
static int widen(void *user, MPI_Datatype type, int count, void *file, MPI_Offset at, void *state)
{
    for (int i = 0; i < count; i++)
        ((int *)user)[at + i] = ((unsigned char *)file)[i];
    return type != MPI_INT || state;
}

static int narrow(void *user, MPI_Datatype type, int count, void *file, MPI_Offset at, void *state)
{
    for (int i = 0; i < count; i++)
        ((unsigned char *)file)[i] = (unsigned char)((int *)user)[at + i];
    return type != MPI_INT || state;
}
// NOLINTEND(readability-non-const-parameter)

static int one_byte(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    *extent = 1;
    return type != MPI_INT || state;
}

static void registered_representation(void)
{
    MPI_File file = open_file(SCRATCH);
    int values[] = {rank, 100}, next = (rank + 1) % size;

    MPI_Register_datarep("tiny", widen, narrow, one_byte, NULL);
    FAILS(MPI_Register_datarep("tiny", widen, narrow, one_byte, NULL), MPI_ERR_DUP_DATAREP);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "tiny", MPI_INFO_NULL);
    MPI_File_write_ordered(file, values, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    EQUAL(ask(MPI_File_get_size, file), 2 * size);
    MPI_File_read_at(file, 2L * next, values, 2, MPI_INT, MPI_STATUS_IGNORE);
    EQUAL(values[0] == next && values[1] == 100, true);
    MPI_File_close(&file);
}

/* Each rank has read the page before it writes its own byte there: a cache would write back the
 * others' old bytes with it. */
static void neighbours_in_a_page(void)
{
    MPI_File file = open_file(SCRATCH);
    char page[4096] = {0};

    MPI_File_set_size(file, sizeof page);
    for (char round = 1; round < 5; round++) {
        MPI_File_read_at(file, 0, page, sizeof page, MPI_CHAR, MPI_STATUS_IGNORE);
        for (int i = 0; i < size; i++)
            EQUAL(page[i], round - 1);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_File_write_at(file, rank, &round, 1, MPI_CHAR, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_File_close(&file);
}

static void atomic_mode(void)
{
    enum {
        PIECES = 50
    };
    MPI_File file = open_file(SCRATCH);
    MPI_Datatype spaced = resized(MPI_INT, 5000);
    int values[PIECES];

    MPI_File_set_atomicity(file, true);
    MPI_File_set_view(file, 0, MPI_INT, spaced, "native", MPI_INFO_NULL);
    for (int round = 0; round < 5; round++) {
        for (int i = 0; i < PIECES; i++)
            values[i] = rank;
        MPI_File_write_at(file, 0, values, PIECES, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, values, PIECES, MPI_INT, MPI_STATUS_IGNORE);
        for (int i = 1; i < PIECES; i++)
            EQUAL(values[i], values[0]);
    }
    MPI_Type_free(&spaced);
    MPI_File_close(&file);
}

static void sizes_and_appending(void)
{
    MPI_File file = open_file(MPI_MODE_CREATE | MPI_MODE_WRONLY);

    MPI_File_preallocate(file, 300);
    MPI_File_preallocate(file, 100);
    EQUAL(ask(MPI_File_get_size, file), 300);
    MPI_File_set_size(file, 200);
    MPI_File_sync(file);
    MPI_File_close(&file);
    file = open_file(MPI_MODE_RDWR | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE);
    EQUAL(ask(MPI_File_get_position, file), 200);
    EQUAL(ask(MPI_File_get_position_shared, file), 200);
    EQUAL(MPI_File_f2c(MPI_File_c2f(file)), file);
    MPI_File_close(&file);
}

static void mistakes(void)
{
    MPI_File file, other;
    MPI_Status status;
    int value = 0;

    FAILS(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
          MPI_ERR_NO_SUCH_FILE);
    FAILS(MPI_File_open(MPI_COMM_WORLD, ".", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
          MPI_ERR_BAD_FILE);
    FAILS(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE, MPI_INFO_NULL, &file),
          MPI_ERR_AMODE);
    file = open_file(SCRATCH);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    FAILS(MPI_File_open(MPI_COMM_WORLD, path, SCRATCH, MPI_INFO_NULL, &other), MPI_ERR_FILE_EXISTS);
    FAILS(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
    FAILS(MPI_File_write(file, &value, -1, MPI_INT, &status), MPI_ERR_COUNT);
    FAILS(MPI_File_write_at(file, INT64_MAX, &value, 1, MPI_INT, &status), MPI_ERR_IO);
    FAILS(MPI_File_read_all_end(file, &value, &status), MPI_ERR_IO);
    FAILS(MPI_File_set_size(file, rank), size > 1 ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
    FAILS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, rank ? "native" : "morse", MPI_INFO_NULL),
          MPI_ERR_UNSUPPORTED_DATAREP);
    other = open_file(MPI_MODE_RDONLY);
    MPI_File_set_errhandler(other, MPI_ERRORS_RETURN);
    FAILS(MPI_File_write(other, &value, 1, MPI_INT, &status), MPI_ERR_READ_ONLY);
    MPI_File_close(&other);
    other = file;
    MPI_File_close(&file);
    FAILS(MPI_File_sync(other), MPI_ERR_FILE);

    MPI_File_open(MPI_COMM_WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_Datatype spaced = resized(MPI_INT, size * (MPI_Aint)sizeof(int));

    /* Only the aggregator writes, but every rank must hear of it. */
    MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, spaced, "native",
                      MPI_INFO_NULL);
    FAILS(MPI_File_write_all(file, (int[9]){0}, 9, MPI_INT, &status), MPI_ERR_NO_SPACE);
    MPI_Type_free(&spaced);
    MPI_File_close(&file);
}

static MPI_File blamed;
static int blames;

static void note_blame(MPI_File *file, int *code, ...)
{
    (void)code;
    blamed = *file;
    blames++;
}

/* The write is long enough to go on after the call. An error that went to a communicator's handler
 * would end the job. */
static void late_errors(void)
{
    static char data[4 << 20];
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Status status;
    MPI_File file;

    MPI_File_open(MPI_COMM_WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_create_errhandler(note_blame, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    EQUAL(MPI_File_iwrite_at(file, 0, data, sizeof data, MPI_BYTE, &request), MPI_SUCCESS);
    FAILS(MPI_Wait(&request, &status), MPI_ERR_NO_SPACE);
    EQUAL(blamed, file);
    EQUAL(MPI_File_iwrite_at(file, 0, data, sizeof data, MPI_BYTE, &request), MPI_SUCCESS);
    FAILS(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS);
    FAILS(status.MPI_ERROR, MPI_ERR_NO_SPACE);
    EQUAL(blames, 2);

    /* Once the file is closed, the handler of MPI_FILE_NULL is left, which returns. */
    EQUAL(MPI_File_iwrite_at(file, 0, data, sizeof data, MPI_BYTE, &request), MPI_SUCCESS);
    MPI_File_close(&file);
    FAILS(MPI_Wait(&request, &status), MPI_ERR_NO_SPACE);
    EQUAL(blames, 2);
}

int main(int count, char **arguments)
{
    EQUAL(count, 2);
    path = arguments[1];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (unsigned seed = 0; seed < 8; seed++)
        random_view(seed);
    shared_pointer();
    external32();
    registered_representation();
    neighbours_in_a_page();
    atomic_mode();
    sizes_and_appending();
    mistakes();
    late_errors();
    if (rank == 0)
        puts("files passed");
    return MPI_Finalize();
}
