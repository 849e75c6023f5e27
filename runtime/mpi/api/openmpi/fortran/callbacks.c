/* The calls that take a program's Fortran subroutines, other than those of attributes. */
#include "runtime/mpi/api/classic/fortran_requests.h"
#include "runtime/mpi/api/openmpi/fortran/binding.h"
#include "runtime/mpi/io/file.h"

#include <dlfcn.h>

static void call_operation(const struct op *op, void *in, void *inout, size_t count,
                           const struct datatype *type)
{
    typedef void subroutine(void *in, void *inout, int *count, MPI_Fint *datatype);
    MPI_Fint datatype = handle_toint(datatype_handle(type));

    ((subroutine *)op->function)(in, inout, &(int){(int)count}, &datatype);
}

FORTRAN(op_create, any_function *function, int *commute, MPI_Fint *op, MPI_Fint *ierror)
{
    ENTER();
    struct op model = {.commutative = *commute, .call = call_operation, .function = function};

    *op = handle_toint(handle_of(KIND_OP, op_new(model)->id));
    give_error(ierror, MPI_SUCCESS);
}

static void call_handler(const struct errhandler *handler, struct object *owner, int code)
{
    MPI_Fint object =
        handle_toint(owner->kind == KIND_FILE ? file_handle(owner) : object_handle(owner));

    ((void (*)(MPI_Fint *, MPI_Fint *))handler->function)(&object, &code);
}

#define CREATE_HANDLER(name, KIND)                                                                 \
    FORTRAN(name, any_function *function, MPI_Fint *errhandler, MPI_Fint *ierror)                  \
    {                                                                                              \
        ENTER_ANYTIME();                                                                           \
        struct errhandler model = {.kind = (KIND), .call = call_handler, .function = function};    \
        *errhandler = handle_toint(errhandler_handle(errhandler_new(model)));                      \
        give_error(ierror, MPI_SUCCESS);                                                           \
    }

CREATE_HANDLER(errhandler_create, KIND_COMM)
CREATE_HANDLER(comm_create_errhandler, KIND_COMM)
CREATE_HANDLER(file_create_errhandler, KIND_FILE)
CREATE_HANDLER(session_create_errhandler, KIND_SESSION)
CREATE_HANDLER(win_create_errhandler, KIND_WINDOW)

FORTRAN(grequest_start, MPI_Grequest_query_function *query, MPI_Grequest_free_function *release,
        MPI_Grequest_cancel_function *cancel, MPI_Aint *state, MPI_Fint *request, MPI_Fint *ierror)
{
    ENTER();
    MPI_Request made = MPI_REQUEST_NULL;

    give_error(ierror, PMPI_Grequest_start(query, release, cancel, state, &made));
    generalised_calls_fortran(made);
    *request = handle_toint(made);
}

typedef void conversion(void *user, MPI_Fint *datatype, int *count, void *file,
                        MPI_Offset *position, MPI_Aint *state, MPI_Fint *ierror);
typedef void measurement(MPI_Fint *datatype, MPI_Aint *extent, MPI_Aint *state, MPI_Fint *ierror);

/* A representation is never removed, and nor is this. */
struct subroutines {
    conversion *read, *write;
    measurement *extent;
    MPI_Aint state;
};

#define CONVERSION(way)                                                                            \
    static int convert_##way(void *user, MPI_Datatype datatype, int count, void *file,             \
                             MPI_Offset position, void *state)                                     \
    {                                                                                              \
        struct subroutines *own = state;                                                           \
        MPI_Fint error = MPI_SUCCESS;                                                              \
        own->way(user, &(MPI_Fint){handle_toint(datatype)}, &count, file, &position, &own->state,  \
                 &error);                                                                          \
        return error;                                                                              \
    }

CONVERSION(read)
CONVERSION(write)

static int measure(MPI_Datatype datatype, MPI_Aint *extent, void *state)
{
    struct subroutines *own = state;
    MPI_Fint error = MPI_SUCCESS;

    own->extent(&(MPI_Fint){handle_toint(datatype)}, extent, &own->state, &error);
    return error;
}

/* Only its address counts. */
EXPORT void mpi_conversion_fn_null_(void)
{
}

static bool is_conversion(conversion *function)
{
    /* An executable may have an address of its own for a function, which only the loader knows. */
    return (void *)function != dlsym(RTLD_DEFAULT, "mpi_conversion_fn_null_");
}

FORTRAN(register_datarep, char *datarep, conversion *read, conversion *write, measurement *extent,
        MPI_Aint *state, MPI_Fint *ierror, int datarep_length)
{
    AUTO_FREE char *name = text_in(datarep, datarep_length);
    struct subroutines *own = allocate(sizeof *own);

    *own = (struct subroutines){read, write, extent, *state};

    int error = PMPI_Register_datarep(name, is_conversion(read) ? convert_read : NULL,
                                      is_conversion(write) ? convert_write : NULL, measure, own);

    if (error)
        free(own);
    give_error(ierror, error);
}
