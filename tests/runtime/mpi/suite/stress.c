/* Threads, floods, remapped memory, and patterns whose cost the tests then read from statistics. */
#include "suite.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4,
    BLOCK = 256 << 10,
    MAPPED = 2 * BLOCK /* only a part of each mapping is sent */
};

struct job {
    pthread_t thread;
    MPI_Comm comm;
    int tag;
};

static void *talk(void *argument)
{
    const struct job *job = argument;
    char *out = new_memory(BLOCK), *in = new_memory(BLOCK);
    MPI_Comm copy;
    int sum;

    for (int round = 0; round < rounds / 4; round++) {
        int bytes = round % 5 ? round : BLOCK / 2 + job->tag;

        pattern_fill(out, (size_t)bytes, (unsigned)(job->tag + round));
        MPI_Sendrecv(out, bytes, MPI_BYTE, next, job->tag, in, bytes, MPI_BYTE, previous, job->tag,
                     WORLD, NO_STATUS);
        CHECK(pattern_holds(in, (size_t)bytes, (unsigned)(job->tag + round)));
        MPI_Comm_dup(job->comm, &copy);
        MPI_Allreduce(&job->tag, &sum, 1, MPI_INT, MPI_SUM, copy);
        CHECK(sum == size * job->tag);
        MPI_Comm_free(&copy);
    }
    free(out);
    free(in);
    return NULL;
}

static void *wake_main_thread(void *unused)
{
    usleep(50000);
    MPI_Ssend(&rank, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    return unused;
}

void case_threads(void)
{
    struct job jobs[THREADS];
    pthread_t waker;
    int value;

    for (int i = 0; i < THREADS; i++) {
        jobs[i].tag = i;
        MPI_Comm_dup(WORLD, &jobs[i].comm);
        pthread_create(&jobs[i].thread, NULL, talk, &jobs[i]);
    }
    pthread_create(&waker, NULL, wake_main_thread, NULL);
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, NO_STATUS);
    CHECK(value == rank);
    pthread_join(waker, NULL);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(jobs[i].thread, NULL);
        MPI_Comm_free(&jobs[i].comm);
    }
}

static void *take_until_told(void *unused)
{
    for (MPI_Status status = {0}; !status.MPI_TAG;) {
        MPI_Message message;

        MPI_Mprobe(0, MPI_ANY_TAG, MPI_COMM_SELF, &message, NO_STATUS);
        CHECK(message != MPI_MESSAGE_NULL);
        MPI_Mrecv(NULL, 0, MPI_INT, &message, &status);
    }
    return unused;
}

/* Threads compete for one message at a time. It needs the case "threads" too, for the level. */
void case_rivals(void)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, take_until_told, NULL);
    for (int left = 40 * rounds + THREADS; left > 0; left--)
        MPI_Ssend(NULL, 0, MPI_INT, 0, left <= THREADS, MPI_COMM_SELF);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static long peak_bytes(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
}

/* Rank 0 keeps the library busy, but receives nothing until rank 1 has started all of its sends,
 * and then takes the last one first. */
void case_flood(void)
{
    enum {
        BYTES = 4000
    };
    int count = rounds * 160;
    MPI_Request *requests = new_memory((size_t)count * sizeof *requests);
    long before = peak_bytes();
    char data[BYTES];

    pattern_fill(data, BYTES, (unsigned)rank);
    for (int i = 0; rank == 1 && i < count; i++)
        MPI_Isend(data, BYTES, MPI_BYTE, 0, i == count - 1, WORLD, &requests[i]);
    if (rank == 1)
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    if (rank == 0) {
        MPI_Probe(1, 1, WORLD, NO_STATUS);
        printf("%ld KiB were sent, and the receiver grew by %ld KiB\n", (long)count * BYTES / 1024,
               (peak_bytes() - before) / 1024);
        CHECK(peak_bytes() - before < (8 << 20) + count * 256L);
        for (int i = 0; i < count; i++) {
            MPI_Recv(data, BYTES, MPI_BYTE, 1, i == 0, WORLD, NO_STATUS);
            CHECK(pattern_holds(data, BYTES, 1));
        }
    }
    free(requests);
}

/* Rank 1 empties the channel and then looks away, while rank 0 sends more than the channel holds.
 * Each round leaves the ring of bytes at another position, from which a crowded sender rewinds. */
void case_bursts(void)
{
    enum {
        MESSAGES = 240,
        BYTES_MOST = 12000
    };
    char(*data)[BYTES_MOST] = new_memory((size_t)MESSAGES * BYTES_MOST);
    MPI_Request requests[MESSAGES];

    for (int round = 0; round < rounds && rank < 2; round++) {
        int count = round % 2 ? MESSAGES : 1 + draw(4);

        doing("round %d", round);
        if (rank == 1)
            usleep(2000);
        for (int i = 0; i < count; i++) {
            int bytes = draw(4) ? draw(BYTES_MOST) : draw(64);
            unsigned key = (unsigned)(round * MESSAGES + i);

            if (rank == 0) {
                pattern_fill(data[i], (size_t)bytes, key);
                MPI_Isend(data[i], bytes, MPI_BYTE, 1, 0, WORLD, &requests[i]);
            } else {
                MPI_Recv(data[i], bytes, MPI_BYTE, 0, 0, WORLD, NO_STATUS);
                CHECK(pattern_holds(data[i], (size_t)bytes, key));
            }
        }
        if (rank == 0) {
            MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
            MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, WORLD, NO_STATUS);
        } else {
            MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD);
        }
    }
    free(data);
}

static char *map_at(void *address)
{
    void *memory = mmap(address, MAPPED, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);

    CHECK(memory != MAP_FAILED);
    return memory;
}

static void exchange_fresh(char *out, char *in, const char *after)
{
    static unsigned key;

    doing("an exchange after %s", after);
    pattern_fill(out, BLOCK, ++key);
    MPI_Sendrecv(out, BLOCK, MPI_BYTE, next, 0, in, BLOCK, MPI_BYTE, previous, 0, WORLD, NO_STATUS);
    CHECK(pattern_holds(in, BLOCK, key));
}

static void unmap_and_map(char *buffer)
{
    CHECK(munmap(buffer, MAPPED) == 0);
    map_at(buffer);
}

static void unmap_one_page(char *buffer)
{
    CHECK(mmap(buffer + BLOCK / 2, 4096, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
}

static void move_away(char *buffer)
{
    char *elsewhere = map_at(NULL);

    CHECK(mremap(buffer, MAPPED, MAPPED, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) == elsewhere);
    map_at(buffer);
    munmap(elsewhere, MAPPED);
}

static void discard_pages(char *buffer)
{
    CHECK(madvise(buffer, BLOCK, MADV_DONTNEED) == 0);
}

/* The parent writes while the child still shares its pages. */
static void fork_and_write(char *buffer)
{
    int ends[2];

    CHECK(pipe(ends) == 0);

    pid_t child = fork();

    if (child == 0)
        _exit(close(ends[1]) || read(ends[0], buffer, 1));
    memset(buffer, 1, BLOCK);
    close(ends[0]);
    close(ends[1]);
    CHECK(waitpid(child, NULL, 0) == child);
}

/* The same addresses hold other pages each time. A stale registration would move the old ones. */
void case_remapping(void)
{
    static const struct {
        const char *name;
        void (*change)(char *buffer);
    } changes[] = {{"munmap", unmap_and_map},
                   {"mremap", move_away},
                   {"mmap", unmap_one_page},
                   {"madvise", discard_pages},
                   {"fork", fork_and_write}};
    char *out = map_at(NULL), *in = map_at(NULL);

    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        exchange_fresh(out, in, "no change");
        changes[i].change(out);
        changes[i].change(in);
        exchange_fresh(out, in, changes[i].name);
    }
    munmap(out, MAPPED);
    munmap(in, MAPPED);
    /* Blocks this large go back to the kernel when they are freed. */
    for (int round = 0; round < 3; round++) {
        char *both = malloc(40 << 20);

        exchange_fresh(both, both + BLOCK, "free");
        free(both);
    }
}

/* Every rank talks to every other, with blocks too large to be forwarded. */
void case_everyone(void)
{
    enum {
        BYTES = 1000
    };
    char(*out)[BYTES] = new_memory((size_t)size * BYTES),
    (*in)[BYTES] = new_memory((size_t)size * BYTES);

    for (int i = 0; i < size; i++)
        pattern_fill(out[i], BYTES, (unsigned)(rank * size + i));
    MPI_Alltoall(out, BYTES, MPI_BYTE, in, BYTES, MPI_BYTE, WORLD);
    for (int i = 0; i < size; i++)
        CHECK(pattern_holds(in[i], BYTES, (unsigned)(i * size + rank)));
    free(out);
    free(in);
}

void case_ring(void)
{
    int value;

    MPI_Sendrecv(&rank, 1, MPI_INT, next, 0, &value, 1, MPI_INT, previous, 0, WORLD, NO_STATUS);
    CHECK(value == previous);
}

/* More items than an int counts. */
void case_huge(void)
{
    MPI_Count bytes = (1L << 31) + 12345, count;
    char *data = new_memory((size_t)bytes);
    MPI_Status status;

    if (rank == 0) {
        pattern_fill(data, (size_t)bytes, 1);
        MPI_Send_c(data, bytes, MPI_BYTE, 1, 0, WORLD);
    } else if (rank == 1) {
        MPI_Recv_c(data, bytes, MPI_BYTE, 0, 0, WORLD, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &count);
        CHECK(count == bytes && pattern_holds(data, (size_t)bytes, 1));
    }
    free(data);
}

/* Talks for a second for each round, while a test breaks the network. */
void case_patience(void)
{
    for (int round = 0; round < rounds; round++) {
        case_ring();
        if (rank == 0 && round == 0)
            printf("connected\n");
        fflush(stdout);
        sleep(1);
    }
}
