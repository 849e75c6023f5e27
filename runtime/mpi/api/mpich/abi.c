#include "runtime/mpi/api/support/entry.h"
#include "runtime/mpi/io/file.h"

#define SLOT(handle, which)                                                                        \
    [((handle) & 0xff) + ((handle) < 0 ? TYPE_SLOTS : 0)] = {(handle), &predefined_types[which]},

const struct type_slot type_slots[TYPE_SLOTS + EARLY_PAIRS] = {
#define BASIC(name, ...) SLOT(MPI_##name, TYPE_##name)
#define PAIR(name, ...) SLOT(MPI_##name, TYPE_##name)
#include "runtime/mpi/datatype/predefined.def"
};

struct op *const op_slots[MPI_NO_OP - MPI_MAX + 1] = {
#define OPERATION(name, families) [MPI_##name - MPI_MAX] = &predefined_ops[OP_##name],
#include "runtime/mpi/datatype/operations.def"
};

/* The C++ binding throws once the call has returned. */
struct errhandler errors_throw;

/* An MPI_File is a file's address. A closed file's memory is gone, so the address is looked up
 * before it is followed. */
struct file *file_lookup(MPI_File handle)
{
    const struct registry *files = &registries[KIND_FILE];

    for (unsigned id = 1; handle && id < files->count; id++) {
        if (files->objects[id] == handle)
            return files->objects[id];
    }
    return NULL;
}

MPI_File file_handle(const struct object *file)
{
    return file == &no_file ? MPI_FILE_NULL : (MPI_File)file;
}

int file_toint(MPI_File handle)
{
    return handle ? handle_of(KIND_FILE, ((struct file *)handle)->object.id) : 0;
}

MPI_File file_fromint(int number)
{
    return handle_find(KIND_FILE, number);
}

/* In MPICH, a handler on MPI_COMM_WORLD also serves the communicators and windows that have none.
 */
__attribute__((constructor)) static void share_the_default_handler(void)
{
    errors_unchosen.defers = true;
}

static int unweighted, weights_empty;
EXPORT int *const MPI_UNWEIGHTED = &unweighted;
EXPORT int *const MPI_WEIGHTS_EMPTY = &weights_empty;

static char all_handles;
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = (void *)&all_handles;
