/* Programs that are legal, but finish only if the library is fair and keeps things moving. None of
 * them looks at a clock: where the library falls short, they hang. */
#include "suite.h"

#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LARGE = 3 << 20,
    WORDS = LARGE / sizeof(int)
};

static int fetch(MPI_Win window, int index)
{
    int value;

    MPI_Fetch_and_op(NULL, &value, MPI_INT, 0, index, MPI_NO_OP, window);
    MPI_Win_flush(0, window);
    return value;
}

/* Ranks 1 and 2 hand a shared lock back and forth. Each lets go only once the other has it again,
 * or has had ample time to. So an unfair lock is never free. */
static void share_in_turns(MPI_Win window)
{
    for (bool stop = false; !stop;) {
        int turn;

        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
        MPI_Fetch_and_op(&(int){1}, &turn, MPI_INT, 0, 1, MPI_SUM, window);
        MPI_Win_flush(0, window);
        if (turn == 2)
            MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
        stop = fetch(window, 0);
        for (int tries = 0; !stop && tries < 200 && fetch(window, 1) == turn + 1; tries++)
            usleep(500);
        MPI_Win_unlock(0, window);
    }
}

static void increment_exclusively(MPI_Win window)
{
    int value;

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_flush(0, window);
    value++;
    MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
}

static MPI_Win zeroed_window(void)
{
    MPI_Win window;
    int *words;

    MPI_Win_allocate(2 * sizeof *words, sizeof *words, MPI_INFO_NULL, WORLD, &words, &window);
    words[0] = words[1] = 0;
    MPI_Barrier(WORLD);
    return window;
}

void case_fairness(void)
{
    MPI_Win window = zeroed_window();

    CHECK(size >= 3);
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, NO_STATUS);
        increment_exclusively(window);
    } else if (rank <= 2) {
        share_in_turns(window);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < rounds; i++) {
        increment_exclusively(window);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);

        int seen = fetch(window, 0);

        CHECK(fetch(window, 0) == seen);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, window);
    CHECK(fetch(window, 0) == 1 + rounds * size);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* Ranks 0 and 1 lock all and access each other, while an exclusive lock waits at each of them. */
void case_crossed_locks(void)
{
    MPI_Win window = zeroed_window();

    CHECK(size == 4);
    if (rank < 2)
        MPI_Win_lock_all(0, window);
    MPI_Barrier(WORLD);
    if (rank < 2) {
        usleep(200000);
        MPI_Accumulate(&(int){1}, 1, MPI_INT, !rank, 0, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_unlock_all(window);
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank - 2, 0, window);
        MPI_Accumulate(&(int){1}, 1, MPI_INT, rank - 2, 0, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_unlock(rank - 2, window);
    }
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, window);
    CHECK(fetch(window, 0) == 2);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* A signal that does not go through MPI: a file in the folder SUITE_FOLDER. Both sides count. */
static int signals;

static const char *path_of(const char *name, int number)
{
    static char path[4096];

    CHECK(getenv("SUITE_FOLDER"));
    snprintf(path, sizeof path, "%s/%s%d", getenv("SUITE_FOLDER"), name, number);
    return path;
}

static void give_signal(void)
{
    CHECK(close(creat(path_of("signal", signals++), 0600)) == 0);
}

static bool take_signal(void)
{
    bool given = unlink(path_of("signal", signals)) == 0;

    signals += given;
    return given;
}

static void stay_away(void)
{
    while (!take_signal())
        usleep(500);
}

static void *post_receive(void *request)
{
    MPI_Irecv(NULL, 0, MPI_INT, 1, 0, WORLD, request);
    return NULL;
}

static MPI_File open_file(void)
{
    MPI_File file;

    CHECK(!MPI_File_open(WORLD, path_of("file", 0),
                         MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                         &file));
    return file;
}

/* Makes a call that has its answer at once. Returns false when there is no such way. */
static bool poll_in_vain(int way, MPI_Win window, MPI_File file)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Offset offset;
    int value, flag;

    if (way <= 5)
        MPI_Rget(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window, &request);
    switch (way) {
    case 0:
        return !MPI_Test(&request, &flag, NO_STATUS);
    case 1:
        return !MPI_Wait(&request, NO_STATUS);
    case 2:
        return !MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE);
    case 3:
        return !MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    case 4:
        return !MPI_Waitany(1, &request, &flag, NO_STATUS);
    case 5:
        return !MPI_Testsome(1, &request, &flag, &(int){0}, MPI_STATUSES_IGNORE);
    case 6:
        return !MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, NO_STATUS);
    case 7:
        return !MPI_File_get_size(file, &offset);
    case 8:
        return !MPI_File_read_at(file, 0, &value, 1, MPI_INT, NO_STATUS);
    case 9:
        return !MPI_File_get_position_shared(file, &offset);
    case 10:
        return !MPI_Win_flush_local(0, window);
    default:
        return false;
    }
}

/* For two ranks, without the progress thread. */
void case_polling(void)
{
    MPI_Win window = zeroed_window();
    MPI_File file = open_file();
    MPI_Request request, unreceived;

    MPI_Isend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &unreceived);
    MPI_Win_lock_all(0, window);
    for (int way = 0; poll_in_vain(way, window, file); way++) {
        doing("way %d", way);
        if (rank == 0) {
            MPI_Irecv(NULL, 0, MPI_INT, 1, 0, WORLD, &request);
            give_signal();
            while (!take_signal())
                CHECK(poll_in_vain(way, window, file));
            MPI_Wait(&request, NO_STATUS);
        } else {
            stay_away();
            MPI_Ssend(NULL, 0, MPI_INT, 0, 0, WORLD);
            give_signal();
        }
    }
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, NO_STATUS);
    MPI_Wait(&unreceived, NO_STATUS);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_File_close(&file);
}

/* Rank 0 makes no call until rank 1 has got here. Then both complete the request. */
static void outwait(MPI_Request *request)
{
    if (rank == 0)
        stay_away();
    MPI_Wait(request, NO_STATUS);
    if (rank == 1)
        give_signal();
    MPI_Barrier(WORLD);
}

static void access_the_absent(int *words)
{
    int *copy = new_memory(LARGE), first;
    MPI_Win window;

    pattern_fill(words, LARGE, 1);
    first = words[0];
    MPI_Win_create(words, LARGE, sizeof(int), MPI_INFO_NULL, WORLD, &window);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(copy, WORDS, MPI_INT, 0, 0, WORDS, MPI_INT, window);
        MPI_Win_flush(0, window);
        MPI_Accumulate(&(int){1}, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_BXOR, window);
        MPI_Win_unlock(0, window);
        CHECK(pattern_holds(copy, LARGE, 1));
    }
    outwait(&(MPI_Request){MPI_REQUEST_NULL});
    MPI_Win_free(&window);
    CHECK(words[0] == (rank ? first : first ^ 1));
    free(copy);
}

/* The gaps keep the receiver from fetching the data by itself. */
static void exchange_with_the_absent(int *words, int sender)
{
    MPI_Request request;
    MPI_Datatype gapped;

    MPI_Type_vector(WORDS / 2, 1, 2, MPI_INT, &gapped);
    MPI_Type_commit(&gapped);
    for (int i = 0; i < WORDS; i++)
        words[i] = rank == sender ? i : -1;
    if (rank == sender)
        MPI_Isend(words, 1, gapped, !rank, 0, WORLD, &request);
    else
        MPI_Irecv(words, 1, gapped, !rank, 0, WORLD, &request);
    MPI_Type_free(&gapped);
    outwait(&request);
    for (int i = 0; rank != sender && i < WORDS; i++)
        CHECK(words[i] == (i % 2 ? -1 : i));
}

static pthread_t main_thread;

static void add_in_main_thread(void *in, void *out, int *count, MPI_Datatype *type)
{
    CHECK(pthread_equal(pthread_self(), main_thread) && *type == MPI_INT);
    for (int i = 0; i < *count; i++)
        ((int *)out)[i] += ((int *)in)[i];
}

static void reduce_with_the_absent(int *words)
{
    MPI_Request request;
    MPI_Op own;

    for (int i = 0; i < WORDS; i++)
        words[i] = i + rank;
    MPI_Iallreduce(MPI_IN_PLACE, words, WORDS, MPI_INT, MPI_SUM, WORLD, &request);
    outwait(&request);

    /* A function of the program has to wait for the program. The send after the collective's is
     * received only once the thread has come to that function. */
    main_thread = pthread_self();
    MPI_Op_create(add_in_main_thread, true, &own);
    MPI_Iallreduce(MPI_IN_PLACE, words, 100, MPI_INT, own, WORLD, &request);

    MPI_Request later;

    if (rank == 0)
        MPI_Irecv(NULL, 0, MPI_INT, 1, 0, WORLD, &later);
    else
        MPI_Issend(NULL, 0, MPI_INT, 0, 0, WORLD, &later);
    outwait(&later);
    MPI_Wait(&request, NO_STATUS);
    MPI_Op_free(&own);
    for (int i = 0; i < WORDS; i++)
        CHECK(words[i] == (2 * i + 1) * (i < 100 ? 2 : 1));
}

static void round_up_with_the_absent(void *memory)
{
    double *terms = memory;
    int count = LARGE / sizeof *terms;
    MPI_Request request;

    for (int i = 0; i < count; i++)
        terms[i] = rank ? 1 : 1e-30;
    fesetround(FE_UPWARD);
    MPI_Iallreduce(MPI_IN_PLACE, terms, count, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    outwait(&request);
    fesetround(FE_TONEAREST);
    for (int i = 0; i < count; i++)
        CHECK(terms[i] > 1);
}

static void transpose_with_the_absent(int *words)
{
    int *got = new_memory(LARGE);
    MPI_Request request;

    for (int i = 0; i < WORDS; i++)
        words[i] = rank * WORDS + i;
    MPI_Ialltoall(words, WORDS / 2, MPI_INT, got, WORDS / 2, MPI_INT, WORLD, &request);
    outwait(&request);
    for (int i = 0; i < WORDS; i++)
        CHECK(got[i] == i / (WORDS / 2) * WORDS + rank * WORDS / 2 + i % (WORDS / 2));
    free(got);
}

/* For two ranks. */
void case_absence(void)
{
    int *words = new_memory(LARGE);
    MPI_File file = open_file();
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Offset offset;
    pthread_t thread;

    access_the_absent(words);
    exchange_with_the_absent(words, 0);
    exchange_with_the_absent(words, 1);
    reduce_with_the_absent(words);
    round_up_with_the_absent(words);
    transpose_with_the_absent(words);

    doing("the shared file pointer");
    if (rank == 1)
        MPI_File_write_shared(file, words, 5, MPI_INT, NO_STATUS);
    outwait(&request);
    MPI_File_get_position_shared(file, &offset);
    CHECK(offset == 5 * sizeof(int));
    MPI_File_close(&file);

    doing("more messages than a ring holds, and a call from a thread that has ended");
    if (rank == 0) {
        pthread_create(&thread, NULL, post_receive, &request);
        pthread_join(thread, NULL);
    } else {
        for (int i = 0; i < 2000; i++)
            MPI_Send(&i, 1, MPI_INT, 0, 1, WORLD);
        MPI_Issend(NULL, 0, MPI_INT, 0, 0, WORLD, &request);
    }
    outwait(&request);
    for (int i = 0; rank == 0 && i < 2000; i++) {
        MPI_Recv(words, 1, MPI_INT, 1, 1, WORLD, NO_STATUS);
        CHECK(words[0] == i);
    }
    free(words);
}

static void add_after_asking(void *in, void *out, int *count, MPI_Datatype *type)
{
    int bytes;

    CHECK(MPI_Type_size(*type, &bytes) == MPI_SUCCESS && bytes == sizeof(int));
    for (int i = 0; i < *count; i++)
        ((int *)out)[i] += ((int *)in)[i];
}

/* For two ranks whose progress threads may run their operations. */
void case_absent_operation(void)
{
    int *words = new_memory(LARGE);
    MPI_Request request;
    MPI_Op own;

    for (int i = 0; i < WORDS; i++)
        words[i] = i + rank;
    MPI_Op_create(add_after_asking, true, &own);
    MPI_Iallreduce(MPI_IN_PLACE, words, WORDS, MPI_INT, own, WORLD, &request);
    MPI_Op_free(&own);
    outwait(&request);
    for (int i = 0; i < WORDS; i++)
        CHECK(words[i] == 2 * i + 1);
    free(words);
}

static long own_page_faults(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

static int count_of(const MPI_Status *status)
{
    int count;

    MPI_Get_count(status, MPI_BYTE, &count);
    return count;
}

/* For one rank. Whichever thread reads into fresh memory takes a fault for each page. */
void case_background(void)
{
    char *data = new_memory(LARGE),
         *fresh = mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_File file = open_file();
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Offset position;

    madvise(fresh, LARGE, MADV_NOHUGEPAGE);
    pattern_fill(data, LARGE, 2);
    for (size_t i = 0; i < 3; i++)
        MPI_File_iwrite(file, data + i * (LARGE / 3), LARGE / 3, MPI_BYTE, &requests[i]);
    MPI_File_get_position(file, &position);
    MPI_Waitall(3, requests, statuses);
    CHECK(position == LARGE && count_of(&statuses[2]) == LARGE / 3);

    long faults = own_page_faults();

    MPI_File_iread_at(file, 0, fresh, LARGE, MPI_BYTE, requests);
    MPI_Wait(requests, statuses);
    CHECK(own_page_faults() - faults < LARGE / getpagesize() / 4);
    CHECK(count_of(statuses) == LARGE && pattern_holds(fresh, LARGE, 2));

    doing("a split call");
    madvise(fresh, LARGE, MADV_DONTNEED);
    faults = own_page_faults();
    MPI_File_read_at_all_begin(file, 0, fresh, LARGE, MPI_BYTE);
    MPI_File_read_at_all_end(file, fresh, statuses);
    CHECK(own_page_faults() - faults < LARGE / getpagesize() / 4);
    CHECK(count_of(statuses) == LARGE && pattern_holds(fresh, LARGE, 2));

    doing("reading past the end");
    MPI_File_seek(file, LARGE - 10, MPI_SEEK_SET);
    MPI_File_iread(file, data, LARGE, MPI_BYTE, &requests[0]);
    MPI_File_iread_at(file, LARGE - 20, fresh, LARGE, MPI_BYTE, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_File_get_position(file, &position);
    CHECK(position == LARGE && count_of(&statuses[0]) == 10 && count_of(&statuses[1]) == 20);
    MPI_File_close(&file);

    doing("a full disk");
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK(!MPI_File_open(WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    CHECK(!MPI_File_iwrite(file, data, LARGE, MPI_BYTE, requests));
    CHECK(class_of(MPI_Wait(requests, NO_STATUS)) == MPI_ERR_NO_SPACE);
    CHECK(!MPI_File_write_all_begin(file, data, LARGE, MPI_BYTE));
    CHECK(class_of(MPI_File_write_all_end(file, data, NO_STATUS)) == MPI_ERR_NO_SPACE);
    MPI_File_close(&file);
    munmap(fresh, LARGE);
    free(data);
}

void case_oversize(void)
{
    MPI_Comm comm;
    MPI_Win window;
    void *base;

    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int bits = 45; bits < 63; bits += 17) {
        MPI_Aint bytes = (MPI_Aint)1 << bits;

        CHECK(class_of(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &base, &window)) ==
              MPI_ERR_NO_MEM);
        CHECK(class_of(MPI_Win_allocate_shared(rank ? bytes : 0, 1, MPI_INFO_NULL, comm, &base,
                                               &window)) == MPI_ERR_NO_MEM);
    }
    MPI_Comm_free(&comm);
}

/* For when no shared memory of that size is to be had. */
void case_large_window(void)
{
    char *base, *sent = new_memory(LARGE);
    MPI_Win window;

    pattern_fill(sent, LARGE, (unsigned)rank);
    MPI_Win_allocate(LARGE, 1, MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(sent, LARGE, MPI_BYTE, next, 0, LARGE, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    CHECK(pattern_holds(base, LARGE, (unsigned)previous));
    MPI_Win_free(&window);
    free(sent);
}
