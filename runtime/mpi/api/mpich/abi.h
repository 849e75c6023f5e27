/* All that the calls need to know of the MPICH ABI besides mpi.h: how its handles name objects, and
 * how its status is laid out. Another ABI supplies the same names in a folder of its own. */
#pragma once

#include "runtime/mpi/datatype/op.h"

#pragma GCC visibility push(default)
#include "runtime/mpi/include/mpi.h"
#pragma GCC visibility pop

#define ABI_NAME "MPICH"
#define ABI_VERSION (-1)
#define ABI_SUBVERSION (-1)
/* Whether MPI_BYTE can be summed, and whether a collective may send from its receive buffer. */
#define ABI_BYTES_ARE_NUMBERS false
#define ABI_BUFFERS_MAY_ALIAS false
/* In the standard, every datatype is padded to its alignment, and the bounds of a resized type
 * prevail in those that are made from it. MPICH pads only structs, and lets no bound prevail. */
#define ABI_HAS_STANDARD_BOUNDS false
/* For %#x. */
#define SHOWN(handle) ((unsigned)(handle))
/* The handle of every operation that was complete at once and has nothing to report. */
#define REQUEST_DONE ((MPI_Request)0x6c000001)

/* The C++ binding's. */
#define ERRORS_THROW_EXCEPTIONS (MPI_ERRORS_RETURN + 1)
INTERNAL struct errhandler errors_throw;

/* The predefined types that mpi.h names otherwise, or no longer. */
#define MPI_C_FLOAT16 MPIX_C_FLOAT16
#define MPI_BFLOAT16 MPIX_BFLOAT16
#define MPI_2COMPLEX ((MPI_Datatype)0x4c001024)
#define MPI_2DOUBLE_COMPLEX ((MPI_Datatype)0x4c002025)

/* Of a communicator, a datatype or a window. */
typedef int any_handle;

enum {
    HANDLE_KIND_SHIFT = 26,
    /* Five predefined pairs have the first handles among the allocated datatypes. */
    EARLY_PAIRS = 5,
    TYPE_SLOTS = 0x4d
};

/* The ABI marks an allocated handle by its top bit, and puts the kind in bits 29 to 26. */
INLINE unsigned handle_base(enum object_kind kind)
{
    static const unsigned char codes[KIND_COUNT] = {
        [KIND_COMM] = 1,       [KIND_GROUP] = 2,    [KIND_DATATYPE] = 3, [KIND_FILE] = 4,
        [KIND_ERRHANDLER] = 5, [KIND_OP] = 6,       [KIND_INFO] = 7,     [KIND_WINDOW] = 8,
        [KIND_KEYVAL] = 9,     [KIND_REQUEST] = 11, [KIND_MESSAGE] = 12, [KIND_SESSION] = 14};

    return (0x80000000U | (unsigned)codes[kind] << HANDLE_KIND_SHIFT) + EARLY_PAIRS - 1;
}

INLINE int handle_of(enum object_kind kind, int id)
{
    return (int)(handle_base(kind) + (unsigned)id);
}

INLINE int handle_id(enum object_kind kind, int handle)
{
    return (int)((unsigned)handle - handle_base(kind));
}

/* NULL unless this is a live, allocated handle of that kind. */
INLINE void *handle_find(enum object_kind kind, int handle)
{
    return registry_find(kind, handle_id(kind, handle));
}

/* As Fortran has it. */
INLINE int handle_toint(int handle)
{
    return handle;
}

INLINE int handle_fromint(enum object_kind kind UNUSED, int number)
{
    return number;
}

/* By the handle's lowest byte; the early pairs follow. */
INTERNAL const struct type_slot {
    MPI_Datatype handle;
    struct datatype *type;
} type_slots[TYPE_SLOTS + EARLY_PAIRS];

/* Each lookup gives NULL for a bad handle. */
INLINE struct datatype *datatype_lookup(MPI_Datatype handle)
{
    unsigned slot = (unsigned)handle & 0xff, pair = (unsigned)handle - (unsigned)MPI_FLOAT_INT;

    if (LIKELY(slot < TYPE_SLOTS && type_slots[slot].handle == handle))
        return type_slots[slot].type;
    return pair < EARLY_PAIRS ? type_slots[TYPE_SLOTS + pair].type
                              : handle_find(KIND_DATATYPE, handle);
}

INTERNAL struct op *const op_slots[MPI_NO_OP - MPI_MAX + 1];

INLINE struct op *op_lookup(MPI_Op handle)
{
    unsigned slot = (unsigned)handle - MPI_MAX;

    return slot < COUNT_OF(op_slots) ? op_slots[slot] : handle_find(KIND_OP, handle);
}

/* Whether a call that only runs this handler must fail too. */
static inline bool errhandler_needs_failure(const struct errhandler *handler)
{
    return handler == &errors_throw;
}

struct file *file_lookup(MPI_File handle);
MPI_File file_handle(const struct object *file);
int file_toint(MPI_File handle);
MPI_File file_fromint(int number);

/* The key as C has it, if this is another language's number for a predefined attribute. */
static inline int predefined_key(int key)
{
    return (int)(((unsigned)key - 1) | 1);
}

static inline void status_set_bytes(MPI_Status *status, size_t bytes, bool cancelled)
{
    status->count_lo = (int)(uint32_t)bytes;
    status->count_hi_and_cancelled = (int)((uint32_t)(bytes >> 32) << 1 | cancelled);
}

static inline size_t status_bytes(const MPI_Status *status)
{
    return (size_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 |
           (uint32_t)status->count_lo;
}

static inline bool status_cancelled(const MPI_Status *status)
{
    return status->count_hi_and_cancelled & 1;
}
