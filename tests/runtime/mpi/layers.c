/* Usage: layers CASE. What the layers below the calls promise, and no call can show yet. */
#include "agent/shared/base/deadline.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "agent/shared/rdma/release.h"
#include "runtime/mpi/api/support/handles.h"
#include "runtime/mpi/library/library.h"
#include "runtime/mpi/message/drain.h"
#include "runtime/mpi/message/message.h"
#include "runtime/mpi/message/progress.h"
#include "runtime/mpi/message/wiring.h"
#include "runtime/mpi/transport/network.h"
#include "runtime/mpi/transport/shm/direct.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) check(condition, __LINE__, #condition)

enum {
    WINDOW_ITEMS = 5000,
    ROUNDS = 4,
    MESSAGES = 40,
    LARGEST = 300000
};

static void check(bool holds, int line, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "layers.c:%d: rank %d: not so: %s\n", line, job.rank, condition);
    MPI_Abort(MPI_COMM_WORLD, 3);
}

static int words_of(int message)
{
    static const int sizes[] = {1, 2000, LARGEST / 4, 9, 12000};

    return sizes[message % COUNT_OF(sizes)];
}

static int word_of(int sender, int message, int index)
{
    return sender * 1000003 + message * 7919 + index;
}

static int *start_sending(int message, int to, MPI_Request *request)
{
    int *words = allocate((size_t)words_of(message) * sizeof *words);

    for (int i = 0; i < words_of(message); i++)
        words[i] = word_of(job.rank, message, i);
    MPI_Isend(words, words_of(message), MPI_INT, to, 0, MPI_COMM_WORLD, request);
    return words;
}

static void receive_and_verify(int message, int from)
{
    AUTO_FREE int *words = allocate(LARGEST);
    MPI_Status status;
    int count, wrong = 0;

    MPI_Recv(words, LARGEST / 4, MPI_INT, from, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(count == words_of(message));
    for (int i = 0; i < count; i++)
        wrong += words[i] != word_of(from, message, i);
    CHECK(!wrong);
}

static void take_step(void (*step)(void))
{
    ENTER();
    step();
}

/* Messages of every protocol are unreceived, half sent or only queued when the transports go. */
static void reopen_under_traffic(int distance)
{
    int to = (job.rank + distance) % job.size, from = (job.rank + job.size - distance) % job.size;
    int *sent[MESSAGES], one = 1, sum = 0;
    MPI_Request requests[MESSAGES + 1];
    unsigned opening = wiring_opening();

    for (int i = 0; i < MESSAGES / 2; i++)
        sent[i] = start_sending(i, to, &requests[i]);
    for (int i = 0; i < 3; i++)
        receive_and_verify(i, from);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[MESSAGES]);
    take_step(wiring_drain);
    take_step(wiring_close);
    for (int i = MESSAGES / 2; i < MESSAGES; i++)
        sent[i] = start_sending(i, to, &requests[i]);
    take_step(wiring_open);
    for (int i = 3; i < MESSAGES; i++)
        receive_and_verify(i, from);
    MPI_Waitall(MESSAGES + 1, requests, MPI_STATUSES_IGNORE);
    CHECK(sum == job.size && wiring_opening() == opening + 1);
    for (int i = 0; i < MESSAGES; i++)
        free(sent[i]);
}

static void *wait_for_word(void *word)
{
    MPI_Recv(word, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

/* The accesses are under way when the drain begins, and the next round needs new keys. */
static void reopen_with_window(MPI_Win window, const int *own, int round)
{
    static int out[WINDOW_ITEMS], in[WINDOW_ITEMS];
    int to = (job.rank + 1) % job.size;

    for (int pass = 1; pass <= 3; pass++) {
        int value = 3 * round + pass;

        for (int i = 0; i < WINDOW_ITEMS; i++)
            out[i] = value + i;
        MPI_Win_fence(0, window);
        MPI_Put(out, 1, MPI_INT, to, 0, 1, MPI_INT, window);
        MPI_Put(out + 1, WINDOW_ITEMS - 1, MPI_INT, to, 1, WINDOW_ITEMS - 1, MPI_INT, window);
        if (pass == 3)
            reopen_under_traffic((round + 1) % job.size);
        MPI_Win_fence(0, window);
        MPI_Get(in, WINDOW_ITEMS, MPI_INT, to, 0, WINDOW_ITEMS, MPI_INT, window);
        MPI_Win_fence(0, window);
        CHECK(memcmp(own, out, sizeof out) == 0 && memcmp(in, out, sizeof out) == 0);
    }
}

static void reopening(void)
{
    int provided, word = 0, extra;
    static int own[WINDOW_ITEMS];
    pthread_t sleeper;
    MPI_Win window;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Win_create(own, sizeof own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    pthread_create(&sleeper, NULL, wait_for_word, &word);
    for (int round = 0; round < ROUNDS; round++)
        reopen_with_window(window, own, round);
    MPI_Win_free(&window);
    MPI_Send(&(int){7}, 1, MPI_INT, (job.rank + 1) % job.size, 1, MPI_COMM_WORLD);
    pthread_join(sleeper, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &extra, MPI_STATUS_IGNORE);
    CHECK(word == 7 && !extra);
    MPI_Finalize();
}

/* Rank 1 counts a pull that never ends, which keeps its drain from ending. */
static bool has_drained_but_for_that(void)
{
    pulls_in_flight--;

    bool drained = peer_get(0)->transport != peer_get(0)->carrier && drain_is_over();

    pulls_in_flight++;
    return drained;
}

/* Rank 0 has drained, so it cannot tell a lost connection from one that rank 1 has closed. */
static void lose_answer(void)
{
    if (job.rank == 1) {
        pulls_in_flight++;
        packet_send(peer_get(0), (struct header){.kind = PACKET_PAUSE, .context = wiring_opening()},
                    NULL, 0, NULL);
    }
    WAIT_UNTIL(job.rank == 0 ? network_may_have_closed(1) : has_drained_but_for_that());
    progress_until_all_arrive();
    if (job.rank == 1)
        wiring_close_network();
    for (struct waiter waiter = {0};; progress_wait(&waiter)) {
        if (job.rank == 0)
            drain_arrive(peer_get(1), &(struct header){.kind = PACKET_LAST});
        sleep_seconds(0.05);
    }
}

static void lost_answer(void)
{
    MPI_Init(NULL, NULL);
    take_step(lose_answer);
}

static bool has_descriptor(const char *name)
{
    AUTO_STRINGS struct strings numbers = {0};

    folder_list("/proc/self/fd", &numbers);
    for (size_t i = 0; i < numbers.count; i++) {
        AUTO_FREE char *path = text_format("/proc/self/fd/%s", numbers.items[i]);
        char link[PATH_MAX] = {0};

        if (readlink(path, link, sizeof link - 1) > 0 && strstr(link, name))
            return true;
    }
    return false;
}

/* One round of polling takes one step of a pause. TCP has the only epoll instance. */
static void watch_pause(void)
{
    unsigned opening = wiring_opening();
    bool held_while_closed = false;

    packet_send(peer_get(0), (struct header){.kind = PACKET_PAUSE, .context = opening}, NULL, 0,
                NULL);
    while (wiring_opening() == opening) {
        progress_poll();
        held_while_closed |= !has_descriptor("eventpoll") && has_descriptor(HOLD_OF_JOB);
        sleep_seconds(1e-3);
    }
    CHECK(held_while_closed);
}

static void early_hold(void)
{
    MPI_Init(NULL, NULL);
    if (job.rank == 0)
        take_step(watch_pause);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

static int count_ranks(MPI_Comm comm)
{
    int one = 1, sum = 0;

    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    return sum;
}

static void without_world(void)
{
    int initialized;
    MPI_Comm comm;

    CHECK(library_acquire() && library_acquire());

    MPI_Group all = group_publish(group_of_job());

    MPI_Comm_create_from_group(all, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Initialized(&initialized);
    CHECK(count_ranks(comm) == job.size && !initialized && comm_world.freed);
    library_release();
    MPI_Init(NULL, NULL);
    CHECK(count_ranks(MPI_COMM_WORLD) == job.size);
    MPI_Finalize();
    CHECK(count_ranks(comm) == job.size);
    MPI_Comm_free(&comm);
    MPI_Group_free(&all);
    library_release();
    CHECK(!library_acquire());
}

struct counting {
    struct transport transport;
    int armed, disarmed, woken, descriptor;
};

static bool poll_nothing(struct transport *transport UNUSED)
{
    return false;
}

static void arm(struct transport *transport, struct pollfd descriptors[TRANSPORT_DESCRIPTORS])
{
    struct counting *counting = (struct counting *)transport;

    counting->armed++;
    descriptors[0].fd = counting->descriptor;
}

static void disarm(struct transport *transport,
                   const struct pollfd descriptors[TRANSPORT_DESCRIPTORS])
{
    struct counting *counting = (struct counting *)transport;

    counting->disarmed++;
    counting->woken += descriptors[0].revents != 0;
}

static void sleep_beside_unarmed(void)
{
    struct transport unarmed = {.poll = poll_nothing};
    struct counting later = {{.poll = poll_nothing, .arm = arm, .disarm = disarm},
                             .descriptor = eventfd(1, 0)};

    progress_add_transport(&unarmed);
    progress_add_transport(&later.transport);
    WAIT_UNTIL(later.disarmed);
    CHECK(later.armed == 1 && later.woken == 1);
    progress_remove_transport(&unarmed);
    progress_remove_transport(&later.transport);
    close(later.descriptor);
}

static void unarmed(void)
{
    MPI_Init(NULL, NULL);
    take_step(sleep_beside_unarmed);
    MPI_Finalize();
}

static void strangers(void)
{
    MPI_Init(NULL, NULL);
    CHECK(process_number((struct process_name){job.id, job.size - 1}) == job.size - 1);
    CHECK(process_number((struct process_name){job.id, job.size}) == -1);
    for (int pass = 0; pass < 2; pass++) {
        for (int rank = 0; rank < 1000; rank++)
            CHECK(process_number((struct process_name){job.id + 1, rank}) == job.size + rank);
    }

    struct group *mixed = group_new((int[]){job.size + 999, job.rank}, 2);

    CHECK(mixed->rank == 1 && !mixed->near && process_name(mixed->members[0]).rank == 999);
    group_release(mixed);
    CHECK(count_ranks(MPI_COMM_WORLD) == job.size);
    MPI_Finalize();
}

static pthread_barrier_t forking;

static void *hold_lock_across_fork(void *unused)
{
    lock_take();
    pthread_barrier_wait(&forking);
    pthread_barrier_wait(&forking);
    lock_release();
    return unused;
}

/* The thread stands for the progress thread, which may be at work whenever a program forks. */
static void forked(void)
{
    int provided, status, started;
    pthread_t holder;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    pthread_barrier_init(&forking, NULL, 2);
    pthread_create(&holder, NULL, hold_lock_across_fork, NULL);
    pthread_barrier_wait(&forking);

    pid_t child = fork();

    if (child == 0)
        _exit(MPI_Initialized(&started) || !started);
    pthread_barrier_wait(&forking);
    pthread_join(holder, NULL);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    MPI_Finalize();
}

/* Up to 2048 ranks a node, a rank's part is bounded, and it shrinks to fit a limit. */
static void linear_memory(void)
{
    for (size_t ranks = 2; ranks <= 2048; ranks++) {
        struct layout unlimited = layout_for(ranks, SIZE_MAX),
                      tight = layout_for(ranks, ranks << 16);

        CHECK(unlimited.bytes <= ranks * (ranks <= 64 ? 5 << 20 : 2 << 20));
        CHECK(ranks > 33 || (unlimited.channels == ranks - 1 && !unlimited.inbox_bytes));
        CHECK(tight.bytes <= ranks << 16 && tight.limits.payload >= PAYLOAD_LEAST);
    }
}

static void *map_anonymous(size_t bytes, int sharing)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

    CHECK(memory != MAP_FAILED);
    return memory;
}

static bool consists_of(const char *data, size_t bytes, char value)
{
    return *data == value && memcmp(data, data + 1, bytes - 1) == 0;
}

/* It reads from itself, and its parent helps. The two have different content at that address, so
 * the copy shows which of them wrote what. */
static bool copy_until_helped(struct mailbox *sender, char *data, size_t bytes)
{
    char *copy = map_anonymous(bytes + 2, MAP_PRIVATE);
    struct mailbox own = {.pid = getpid()};
    bool was_helped = false;

    memset(data, 'r', bytes);
    sender->pid = getpid();
    while (!was_helped) {
        memset(copy + 1, '?', bytes);
        if (!direct_copy(&(struct direct){0}, sender, copy + 1, (uintptr_t)data, bytes, &own))
            return false;

        size_t read = strspn(copy + 1, "r");

        was_helped = read < bytes;
        if (read < bytes / 2 || copy[0] || copy[bytes + 1] ||
            (was_helped && !consists_of(copy + 1 + read, bytes - read, 's')))
            return false;
    }
    return sender->errand.state == ERRAND_FREE;
}

static void errands(void)
{
    const size_t bytes = (8 << 20) + 3;
    struct mailbox *sender = map_anonymous(sizeof *sender, MAP_SHARED);
    char *data = memset(map_anonymous(bytes, MAP_PRIVATE), 's', bytes);
    cpu_set_t one = {0};
    int status = -1;

    /* A sender on another NUMA node would never help. */
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);

    pid_t receiver = fork();

    if (!receiver)
        _exit(!copy_until_helped(sender, data, bytes));
    while (waitpid(receiver, &status, WNOHANG) == 0)
        direct_help(sender);
    CHECK(status == 0);
}

/* No system call copies one byte as fast as a ring copies each byte of a long message. */
static void slow_copies(void)
{
    struct mailbox sender = {.pid = getpid()};
    struct direct direct = {0};
    char from = 1, to = 0;
    int tries = 0;

    for (int i = 0; i < 10000; i++) {
        if (direct_is_promising(&direct, 1))
            tries += direct_copy(&direct, &sender, &to, (uintptr_t)&from, 1, NULL);
    }
    CHECK(to == from && tries > 20 && tries < 100);
    CHECK(direct_is_promising(&direct, 8 << 20));
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"reopening", reopening},     {"without-world", without_world},
                 {"unarmed", unarmed},         {"strangers", strangers},
                 {"forked", forked},           {"linear-memory", linear_memory},
                 {"errands", errands},         {"slow-copies", slow_copies},
                 {"lost-answer", lost_answer}, {"early-hold", early_hold}};

    for (size_t i = 0; count == 2 && i < COUNT_OF(cases); i++) {
        if (text_equal(arguments[1], cases[i].name)) {
            cases[i].run();
            return printf("%s passed\n", cases[i].name) < 0;
        }
    }
    return 2;
}
