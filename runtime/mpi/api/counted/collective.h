/* What the collective calls share. */
#pragma once

#include "runtime/mpi/api/counted/counted.h"
#include "runtime/mpi/api/support/requests.h"
#include "runtime/mpi/collective/collective.h"

/* A call with bad arguments takes no turn, so the rank can repeat it and still meet the others. */
static inline int close_or_withdraw(struct plan *plan, int error, MPI_Request *request)
{
    if (UNLIKELY(error) && plan->form == PLAN_BLOCKING)
        plan->comm->collective_count--;
    else if (UNLIKELY(error))
        plan->comm->nonblocking_count--;
    return plan_publish(plan, error, request);
}

#define RUN_PLAN(name, form, arguments, request)                                                   \
    struct plan plan;                                                                              \
    plan_open(&plan, self, form);                                                                  \
    return close_or_withdraw(&plan, plan_##name(&plan, UNWRAP arguments), request)

/* Defines a blocking, a non-blocking and a persistent call. The body that follows checks their
 * arguments, but for the communicator and what comes after it, and states the steps to `plan`. */
#define COLLECTIVE(name, nonblocking, arguments, ...)                                              \
    static inline int plan_##name(struct plan *plan, __VA_ARGS__);                                 \
    COUNTED(name, __VA_ARGS__, MPI_Comm comm)                                                      \
    {                                                                                              \
        ENTER_COMM(comm_find);                                                                     \
        RUN_PLAN(name, PLAN_BLOCKING, arguments, NULL);                                            \
    }                                                                                              \
    COUNTED(nonblocking, __VA_ARGS__, MPI_Comm comm, MPI_Request *request)                         \
    {                                                                                              \
        ENTER_COMM(comm_find);                                                                     \
        NEED(request);                                                                             \
        RUN_PLAN(name, PLAN_NONBLOCKING, arguments, request);                                      \
    }                                                                                              \
    COUNTED(name##_init, __VA_ARGS__, MPI_Comm comm, MPI_Info info UNUSED, MPI_Request *request)   \
    {                                                                                              \
        ENTER_COMM(comm_find);                                                                     \
        NEED(request);                                                                             \
        RUN_PLAN(name, PLAN_PERSISTENT, arguments, request);                                       \
    }                                                                                              \
    static inline int plan_##name(struct plan *plan, __VA_ARGS__)

/* Checks a root, and turns it into the library's own value. */
static inline int root_find(const struct comm *comm, int *root)
{
    REQUIRE((unsigned)*root < (unsigned)comm->remote->size ||
                (comm->inter && (*root == MPI_ROOT || *root == MPI_PROC_NULL)),
            ERROR_ROOT, "root is %d, but comm has %d ranks", *root, comm->remote->size);
    *root = rank_in(*root);
    return MPI_SUCCESS;
}

static inline bool is_in_place(const struct plan *plan, const void *buffer)
{
    return buffer == MPI_IN_PLACE && !plan->comm->inter;
}

static inline bool is_alias_for_in_place(const void *sendbuf, const void *recvbuf)
{
    return ABI_BUFFERS_MAY_ALIAS && sendbuf && sendbuf == recvbuf;
}

static inline int alias_check(const void *sendbuf, const void *recvbuf, size_t amount)
{
    REQUIRE(sendbuf != recvbuf || !sendbuf || !amount, ERROR_BUFFER,
            "sendbuf is recvbuf; pass MPI_IN_PLACE for that");
    return MPI_SUCCESS;
}
