/* Open MPI's ABI. api/mpich/abi.h explains each name. */
#pragma once

#include "runtime/mpi/datatype/op.h"

#pragma GCC visibility push(default)
#include "runtime/mpi/api/openmpi/values.h"

/* A predefined handle is the address of an exported object, which begins with this. The loader
 * copies such objects into the executables that name them, so they have Open MPI's sizes, hold all
 * that is needed from the start, and are never bound within the library. */
struct predefined {
    enum object_kind kind;
    int number;   /* in Fortran */
    void *object; /* of a datatype or an operation */
};

#define HANDLE_KINDS(X)                                                                            \
    X(communicator, KIND_COMM, 512)                                                                \
    X(datatype, KIND_DATATYPE, 512)                                                                \
    X(errhandler, KIND_ERRHANDLER, 1024)                                                           \
    X(file, KIND_FILE, 1536)                                                                       \
    X(group, KIND_GROUP, 256)                                                                      \
    X(info, KIND_INFO, 256)                                                                        \
    X(instance, KIND_SESSION, 512)                                                                 \
    X(message, KIND_MESSAGE, 256)                                                                  \
    X(op, KIND_OP, 2048) X(request, KIND_REQUEST, 256) X(win, KIND_WINDOW, 512)

#define DEFINE_KIND(type, KIND, bytes)                                                             \
    struct ompi_##type##_t {                                                                       \
        struct predefined head;                                                                    \
        char padding[(bytes) - sizeof(struct predefined)];                                         \
    };                                                                                             \
    enum {                                                                                         \
        KIND_OF_##type = (KIND)                                                                    \
    };
HANDLE_KINDS(DEFINE_KIND)
#undef DEFINE_KIND

/* The name of an array of one is a constant address, as a handle has to be. */
#define HANDLE(name, symbol, number, type)                                                         \
    extern struct ompi_##type##_t MPI_##name[1] __asm__(#symbol);
#define DATATYPE(name, symbol, number) extern struct ompi_datatype_t MPI_##name[1] __asm__(#symbol);
#define REDUCTION(name, symbol, number) extern struct ompi_op_t MPI_##name[1] __asm__(#symbol);
#include "runtime/mpi/api/openmpi/predefined.def"
#undef HANDLE
#undef DATATYPE
#undef REDUCTION

extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
#pragma GCC visibility pop

#include "runtime/mpi/api/support/pointer_handles.h"

#define ABI_NAME "Open MPI"
#define ABI_VERSION (-1)
#define ABI_SUBVERSION (-1)
#define ABI_BYTES_ARE_NUMBERS true
#define ABI_BUFFERS_MAY_ALIAS true
#define ABI_HAS_STANDARD_BOUNDS true

#define ERRORS_THROW_EXCEPTIONS MPI_ERRORS_THROW_EXCEPTIONS
INTERNAL struct errhandler errors_throw;

#define MPI_BFLOAT16 MPI_DATATYPE_NULL

INLINE bool handle_is_predefined(any_handle handle)
{
    return handle && !((uintptr_t)handle & 1);
}

INLINE int handle_toint(any_handle handle)
{
    return handle_is_predefined(handle) ? ((struct predefined *)handle)->number
                                        : (int)(intptr_t)handle;
}

any_handle handle_fromint(enum object_kind kind, int number);

INLINE void *handle_lookup(enum object_kind kind, any_handle handle)
{
    const struct predefined *head = handle;

    if (LIKELY(handle_is_predefined(handle)))
        return head->kind == kind ? head->object : NULL;
    return handle_find(kind, handle);
}

INLINE struct datatype *datatype_lookup(MPI_Datatype handle)
{
    return handle_lookup(KIND_DATATYPE, handle);
}

INLINE struct op *op_lookup(MPI_Op handle)
{
    return handle_lookup(KIND_OP, handle);
}

static inline void status_set_bytes(MPI_Status *status, size_t bytes, bool cancelled)
{
    memcpy(status->count, &bytes, sizeof bytes);
    status->cancelled = cancelled;
}

static inline size_t status_bytes(const MPI_Status *status)
{
    size_t bytes;

    memcpy(&bytes, status->count, sizeof bytes);
    return bytes;
}

static inline bool status_cancelled(const MPI_Status *status)
{
    return status->cancelled;
}
