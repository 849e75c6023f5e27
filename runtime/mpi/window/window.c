#include "runtime/mpi/window/window.h"

#include "agent/shared/base/text.h"
#include "runtime/mpi/core/segment.h"
#include "runtime/mpi/message/deputy.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    ALIGNMENT = 128
};

/* What each rank tells the others. */
struct share {
    ptrdiff_t size;
    int disp_unit;
    int id;
    long wants_gaps;
};

void window_take_hints(struct window *window, const struct info *given)
{
    static const char *const known[][2] = {
        {"no_locks", "false"},
        {"accumulate_ordering", "rar,raw,war,waw"},
        {"accumulate_ops", "same_op_no_op"},
        {"same_size", "false"},
        {"same_disp_unit", "false"},
        {"alloc_shared_noncontig", "false"},
        {NULL, NULL},
    };

    info_take_hints(&window->hints, given, known);
}

/* Gives each target the offset of its part as its address, and returns the size of all. */
static size_t lay_out(struct window *window, bool gaps)
{
    size_t page = (size_t)getpagesize();
    size_t bytes = round_up((size_t)window->comm->local->size * sizeof *window->locks, page);

    for (int i = 0; i < window->comm->local->size; i++) {
        window->targets[i].address = displace(NULL, (ptrdiff_t)bytes);
        bytes += round_up((size_t)window->targets[i].size, gaps ? page : 1);
    }
    return bytes;
}

/* Returns 0, or the errno of any rank that failed. */
static int map_directly(struct window *window, bool gaps)
{
    const struct group *group = window->comm->local;
    struct segment_name name = {0};
    int error = 0;

    window->mapped_bytes = lay_out(window, gaps);
    if (group->rank == 0 && !segment_create(window->mapped_bytes, &name))
        error = errno;

    AUTO_FREE struct segment_name *names = agree_allgather(window->comm, &name, sizeof name);

    if (names[0].pid && !(window->locks = segment_map(names[0], window->mapped_bytes)))
        error = errno;

    AUTO_FREE int *errors = agree_allgather(window->comm, &error, sizeof error);

    segment_withdraw(&name);
    for (int i = 0; i < group->size; i++) {
        error = error ? error : errors[i];
        window->targets[i].address = displace(window->locks, (ptrdiff_t)window->targets[i].address);
    }
    window->base = window->targets[group->rank].address;
    return error;
}

/* Shared memory counts against nothing until it is touched, and then the kernel kills a process. */
static bool exceeds_memory(const struct window *window)
{
    struct sysinfo machine;
    double bytes = 0;

    for (int i = 0; i < window->comm->local->size; i++)
        bytes += (double)window->targets[i].size;
    return sysinfo(&machine) == 0 &&
           bytes > ((double)machine.totalram + (double)machine.totalswap) * machine.mem_unit;
}

/* Collective. Returns 0, or the errno of any rank that failed. */
static int allocate_privately(struct window *window, const struct info *hints)
{
    int error = posix_memalign(&window->base, larger(ALIGNMENT, info_alignment(hints)),
                               larger(1, (size_t)window->size));

    agree_reduce(window->comm, &error, 1, TYPE_INT, OP_MAX);
    return error;
}

static int introduce(struct window *window, const struct info *hints)
{
    struct share own = {window->size, window->disp_unit, window->object.id,
                        window->flavor != WINDOW_SHARED ||
                            text_equal(info_get(window->hints, "alloc_shared_noncontig"), "true")};
    AUTO_FREE struct share *shares = agree_allgather(window->comm, &own, sizeof own);
    bool gaps = true;

    for (int i = 0; i < window->comm->local->size; i++) {
        window->targets[i] = (struct target){
            .size = shares[i].size, .disp_unit = shares[i].disp_unit, .id = shares[i].id};
        gaps &= shares[i].wants_gaps;
    }
    if (window->flavor != WINDOW_ALLOCATED && window->flavor != WINDOW_SHARED)
        return 0;
    if (!window->comm->local->near && window->flavor != WINDOW_SHARED)
        return allocate_privately(window, hints);
    if (exceeds_memory(window))
        return ENOMEM;

    int error = map_directly(window, gaps);

    if (error != EFBIG || window->flavor == WINDOW_SHARED)
        return error;
    /* Rank 0 could make no segment of that size, so the window is served from packets. */
    window->mapped_bytes = 0;
    window->base = NULL;
    return allocate_privately(window, hints);
}

static void destroy(struct window *window)
{
    window_drop_keys(window);
    if (window->locks)
        munmap(window->locks, window->mapped_bytes);
    else if (window->flavor == WINDOW_ALLOCATED && !window->mapped_bytes)
        free(window->base);
    comm_free(window->comm);
    registry_remove(KIND_WINDOW, window->object.id);
    errhandler_release(window->object.errhandler);
    info_free(window->hints);
    free(window->object.name);
    free(window->touched);
    free(window->ranks);
    window_detach_all(window);
    free(window->targets);
    free(window);
}

int window_create(struct comm *comm, enum window_flavor flavor, void *base, ptrdiff_t size,
                  int disp_unit, const struct info *hints, struct window **made)
{
    struct window *window = allocate(sizeof *window);

    *window = (struct window){
        .object = {.kind = KIND_WINDOW,
                   .id = registry_add(KIND_WINDOW, window),
                   .references = 1,
                   .errhandler = &errors_unchosen},
        .base = base,
        .size = size,
        .disp_unit = disp_unit,
        .flavor = flavor,
        .targets = xcalloc((size_t)comm->local->size, sizeof(struct target)),
    };
    deputy_note_arithmetic();
    packets_handle(PACKET_WINDOW, window_arrive);
    window->comm = agree_copy(comm);
    window_take_hints(window, hints);

    int error = introduce(window, hints);

    *made = error ? NULL : window;
    if (error)
        destroy(window);
    REQUIRE(!error, ERROR_NO_MEM, "a rank cannot allocate its part of the window: %s",
            strerror(error));
    return NO_ERROR;
}

void window_free(struct window *window)
{
    window_flush(window, 0, window->comm->local->size);
    agree_barrier(window->comm);
    destroy(window);
}
