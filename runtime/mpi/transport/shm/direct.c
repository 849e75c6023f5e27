#include "runtime/mpi/transport/shm/direct.h"

#include "agent/shared/base/deadline.h"
#include "runtime/mpi/startup/pmi.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    COPY_LIMIT = 1 << 30, /* below what the kernel copies in one call */
    CACHED_MOST = 768 << 10,
    HEAD_START = 4 << 10, /* what the receiver copies before its errand is seen */
    SLOW_COPIES_MOST = 3,
    RING_TURNS_LEAST = 16,
    RING_TURNS_MOST = 1024
};

typedef ssize_t kernel_copy(pid_t, const struct iovec *, unsigned long, const struct iovec *,
                            unsigned long, unsigned long);

static bool copy_with(kernel_copy *copy, pid_t pid, uint64_t here, uint64_t there, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        size_t piece = smaller(bytes - done, COPY_LIMIT);
        struct iovec near = {(void *)(uintptr_t)(here + done), piece},
                     far = {(void *)(uintptr_t)(there + done), piece};
        ssize_t copied = copy(pid, &near, 1, &far, 1, 0);

        if (copied <= 0)
            return false;
        done += (size_t)copied;
    }
    return true;
}

static struct verdict *verdict_for(struct direct *direct, size_t bytes)
{
    return bytes <= CACHED_MOST ? &direct->cached : &direct->larger;
}

bool direct_is_promising(struct direct *direct, size_t bytes)
{
    struct verdict *verdict = verdict_for(direct, bytes);

    if (!verdict->ring_turns_left)
        return true;
    verdict->ring_turns_left--;
    return false;
}

/* A ring takes each of the two CPUs about 80 ps a byte, or more once it outgrows their caches. A
 * direct copy must win clearly where the caches hold the message, since it leaves lines in the
 * other CPU's that the program must later take back. */
static double slowest_worthwhile(size_t bytes, bool is_shared_out)
{
    return bytes > CACHED_MOST ? 220e-12 : is_shared_out ? 110e-12 : 80e-12;
}

static void judge(struct verdict *verdict, bool was_fast)
{
    if (was_fast) {
        *verdict = (struct verdict){0};
    } else if (++verdict->slow_copies == SLOW_COPIES_MOST) {
        verdict->slow_copies = 0;
        verdict->ring_turns_left = verdict->ring_turns =
            (unsigned)smaller(larger(RING_TURNS_LEAST, 2UL * verdict->ring_turns), RING_TURNS_MOST);
    }
}

static unsigned numa_node(void)
{
    unsigned node = 0;

    getcpu(NULL, &node);
    return node;
}

static bool change_state(struct errand *errand, int from, int to)
{
    return atomic_compare_exchange_strong(&errand->state, &from, to);
}

/* Valgrind cannot see another process's writes, and would call the message uninitialised. */
static bool runs_under_valgrind(void)
{
    static int answer = -1;

    if (answer < 0) {
        const char *preloaded = getenv("LD_PRELOAD");

        answer = preloaded && strstr(preloaded, "vgpreload");
    }
    return answer;
}

static bool ask(struct errand *errand, pid_t own, uint64_t to, uint64_t from, size_t bytes)
{
    if (runs_under_valgrind() || !change_state(errand, ERRAND_FREE, ERRAND_RESERVED))
        return false;
    errand->pid = own;
    errand->numa_node = numa_node();
    errand->to = to;
    errand->from = from;
    errand->bytes = bytes;
    atomic_store_explicit(&errand->state, ERRAND_ASKED, memory_order_release);
    return true;
}

/* Takes the errand back, or else waits for one system call. Returns whether the sender did it. */
static bool close_errand(struct errand *errand)
{
    int state;

    if (change_state(errand, ERRAND_ASKED, ERRAND_FREE))
        return false;
    while ((state = atomic_load(&errand->state)) == ERRAND_TAKEN)
        sched_yield();
    atomic_store_explicit(&errand->state, ERRAND_FREE, memory_order_release);
    return state == ERRAND_DONE;
}

void direct_help(struct mailbox *own)
{
    struct errand *errand = &own->errand;

    if (!change_state(errand, ERRAND_ASKED, ERRAND_TAKEN))
        return;

    /* A page that is first touched here would be placed on this NUMA node. */
    bool done = errand->numa_node == numa_node() &&
                copy_with(process_vm_writev, errand->pid, errand->from, errand->to, errand->bytes);

    atomic_store_explicit(&errand->state, done ? ERRAND_DONE : ERRAND_DECLINED,
                          memory_order_release);
}

bool direct_copy(struct direct *direct, struct mailbox *sender, char *to, uint64_t from,
                 size_t bytes, const struct mailbox *asker)
{
    size_t own = smaller(bytes, round_up(bytes / 2 + HEAD_START, LINE));
    uint64_t here = (uintptr_t)to;

    if (own == bytes || !asker ||
        !ask(&sender->errand, asker->pid, here + own, from + own, bytes - own))
        own = bytes;

    double start = clock_seconds();
    bool done = copy_with(process_vm_readv, sender->pid, here, from, own);

    direct->is_refused = !done && (errno == EPERM || errno == ENOSYS);
    judge(verdict_for(direct, bytes),
          clock_seconds() - start < (double)own * slowest_worthwhile(bytes, own < bytes));
    if (own == bytes || close_errand(&sender->errand))
        return done;
    return done && copy_with(process_vm_readv, sender->pid, here + own, from + own, bytes - own);
}

void direct_admit_siblings(void)
{
    struct ucred launcher;

    if (getsockopt(pmi_descriptor(), SOL_SOCKET, SO_PEERCRED, &launcher,
                   &(socklen_t){sizeof launcher}) == 0 &&
        launcher.pid > 1)
        prctl(PR_SET_PTRACER, launcher.pid);
}
