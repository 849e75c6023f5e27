/* The standard ABI of MPI 5.0. api/mpich/abi.h explains each name. */
#pragma once

#pragma GCC visibility push(default)
#include "runtime/mpi/include/mpi_abi.h"
#pragma GCC visibility pop

#include "runtime/mpi/api/support/pointer_handles.h"

#define ABI_NAME "standard"
#define ABI_VERSION MPI_ABI_VERSION
#define ABI_SUBVERSION MPI_ABI_SUBVERSION
#define ABI_BYTES_ARE_NUMBERS false
#define ABI_BUFFERS_MAY_ALIAS false
#define ABI_HAS_STANDARD_BOUNDS true

/* The predefined types that it lacks. */
#define MPI_LB MPI_DATATYPE_NULL
#define MPI_UB MPI_DATATYPE_NULL
#define MPI_C_FLOAT16 MPI_DATATYPE_NULL
#define MPI_BFLOAT16 MPI_DATATYPE_NULL
#define MPI_2COMPLEX MPI_DATATYPE_NULL
#define MPI_2DOUBLE_COMPLEX MPI_DATATYPE_NULL

INLINE int handle_toint(any_handle handle)
{
    return (int)(intptr_t)handle;
}

INLINE any_handle handle_fromint(enum object_kind kind UNUSED, int number)
{
    return (any_handle)(intptr_t)number;
}

/* By a handle's distance from the null handle of its kind. */
INTERNAL struct datatype *type_slots[0x100];
INTERNAL struct op *op_slots[0x20];

INLINE struct datatype *datatype_lookup(MPI_Datatype handle)
{
    uintptr_t slot = (uintptr_t)handle - (uintptr_t)MPI_DATATYPE_NULL;

    return LIKELY(slot < COUNT_OF(type_slots)) ? type_slots[slot]
                                               : handle_find(KIND_DATATYPE, handle);
}

INLINE struct op *op_lookup(MPI_Op handle)
{
    uintptr_t slot = (uintptr_t)handle - (uintptr_t)MPI_OP_NULL;

    return slot < COUNT_OF(op_slots) ? op_slots[slot] : handle_find(KIND_OP, handle);
}

static inline void status_set_bytes(MPI_Status *status, size_t bytes, bool cancelled)
{
    memcpy(&status->MPI_internal[1], &bytes, sizeof bytes);
    status->MPI_internal[0] = cancelled;
}

static inline size_t status_bytes(const MPI_Status *status)
{
    size_t bytes;

    memcpy(&bytes, &status->MPI_internal[1], sizeof bytes);
    return bytes;
}

static inline bool status_cancelled(const MPI_Status *status)
{
    return status->MPI_internal[0];
}
