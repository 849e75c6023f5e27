#include "runtime/mpi/api/support/attribute.h"
#include "runtime/mpi/api/support/entry.h"

#define HANDLE(name, symbol, number, type)                                                         \
    struct ompi_##type##_t MPI_##name[1] = {                                                       \
        {.head = {(enum object_kind)KIND_OF_##type, (number), NULL}}};
#define DATATYPE(name, symbol, number)                                                             \
    struct ompi_datatype_t MPI_##name[1] = {                                                       \
        {.head = {KIND_DATATYPE, (number), &predefined_types[TYPE_##name]}}};
#define REDUCTION(name, symbol, number)                                                            \
    struct ompi_op_t MPI_##name[1] = {{.head = {KIND_OP, (number), &predefined_ops[OP_##name]}}};
#include "runtime/mpi/api/openmpi/predefined.def"
#undef HANDLE
#undef DATATYPE
#undef REDUCTION

enum {
    NUMBER_LIMIT = 80
};

any_handle handle_fromint(enum object_kind kind, int number)
{
    static const any_handle predefined[KIND_COUNT][NUMBER_LIMIT] = {
#define HANDLE(name, symbol, number, type) [KIND_OF_##type][number] = MPI_##name,
#define DATATYPE(name, symbol, number) [KIND_DATATYPE][number] = MPI_##name,
#define REDUCTION(name, symbol, number) [KIND_OP][number] = MPI_##name,
#include "runtime/mpi/api/openmpi/predefined.def"
    };

    if ((unsigned)number < NUMBER_LIMIT)
        return predefined[kind][number];
    /* An even number would be taken for an address. */
    return number & 1 ? (any_handle)(intptr_t)number : NULL;
}

static int copy_nothing(any_handle object UNUSED, int key UNUSED, void *state UNUSED,
                        void *in UNUSED, void *out UNUSED, int *flag)
{
    *flag = 0;
    return MPI_SUCCESS;
}

static int delete_nothing(any_handle object UNUSED, int key UNUSED, void *value UNUSED,
                          void *state UNUSED)
{
    return MPI_SUCCESS;
}

#define CALLBACK(name, function)                                                                   \
    EXPORT __typeof__(function) OMPI_C_MPI_##name __attribute__((alias(#function)));
#define CALLBACKS(KIND)                                                                            \
    CALLBACK(KIND##NULL_COPY_FN, copy_nothing)                                                     \
    CALLBACK(KIND##DUP_FN, copy_value)                                                             \
    CALLBACK(KIND##NULL_DELETE_FN, delete_nothing)

CALLBACKS()
CALLBACKS(COMM_)
CALLBACKS(TYPE_)
CALLBACKS(WIN_)
