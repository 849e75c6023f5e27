/* The private hooks and variables through which MPICH's libmpichfort and libmpichcxx reach the C
 * library. */
#include "agent/shared/base/text.h"
#include "runtime/mpi/api/classic/fortran_requests.h"
#include "runtime/mpi/api/support/attribute.h"

/* Fortran marks special arguments by the address of a variable. The mpi_f08 module of MPICH 4.0
 * finds those variables here; the older bindings store their own addresses in the pointers. */
EXPORT MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ[1];
EXPORT int MPIR_F08_MPI_IN_PLACE, MPIR_F08_MPI_BOTTOM;
EXPORT int *MPIR_C_MPI_UNWEIGHTED, *MPIR_C_MPI_WEIGHTS_EMPTY;
MPI_F08_status *MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
EXPORT int MPIR_fortran_true = 1, MPIR_fortran_false;

__attribute__((constructor)) static void publish_weights(void)
{
    MPIR_C_MPI_UNWEIGHTED = MPI_UNWEIGHTED;
    MPIR_C_MPI_WEIGHTS_EMPTY = MPI_WEIGHTS_EMPTY;
}

EXPORT void MPII_Keyval_set_proxy(int keyval, copy_proxy *on_copy, delete_proxy *on_delete)
{
    ENTER();
    keyval_set_proxies(keyval, on_copy, on_delete);
}

EXPORT __typeof__(copy_value) MPIR_Dup_fn __attribute__((alias("copy_value")));

#define ATTRIBUTE_HOOKS(Kind, kind)                                                                \
    EXPORT int MPII_##Kind##_set_attr(int handle, int keyval, void *value,                         \
                                      enum attribute_form form)                                    \
    {                                                                                              \
        ENTER();                                                                                   \
        struct kind *self;                                                                         \
        TRY(kind##_find(handle, &self));                                                           \
        return attribute_set((struct object *)self, keyval, value, form);                          \
    }                                                                                              \
    EXPORT int MPII_##Kind##_get_attr(int handle, int keyval, void *value, int *flag,              \
                                      enum attribute_form form)                                    \
    {                                                                                              \
        ENTER();                                                                                   \
        struct kind *self;                                                                         \
        TRY(kind##_find(handle, &self));                                                           \
        return attribute_get((struct object *)self, keyval, value, flag, form);                    \
    }

ATTRIBUTE_HOOKS(Comm, comm)
ATTRIBUTE_HOOKS(Type, datatype)
ATTRIBUTE_HOOKS(Win, window)

static void call_cxx_op(const struct op *op, void *in, void *inout, size_t count,
                        const struct datatype *type)
{
    typedef void caller(const void *in, void *inout, int count, MPI_Datatype datatype,
                        any_function *function);

    ((caller *)op->caller)(in, inout, (int)count, datatype_handle(type), op->function);
}

EXPORT void MPII_Op_set_cxx(MPI_Op handle, any_function *caller)
{
    ENTER();
    struct op *op = handle_find(KIND_OP, handle);

    if (op) {
        op->call = call_cxx_op;
        op->caller = caller;
    }
}

/* The binding answers every failed call with MPI_*_call_errhandler, which must not run the
 * program's handler a second time. */
static bool is_echo(int code)
{
    static _Thread_local int handled;
    bool is_asked_for = text_ends_with(current_call->name, "_call_errhandler");
    bool is_same = handled && code == handled;

    handled = is_asked_for ? 0 : code;
    return is_asked_for && is_same;
}

static void call_cxx_errhandler(const struct errhandler *handler, struct object *owner, int code)
{
    typedef void caller(int kind, void *handle, int *code, any_function *function);

    if (is_echo(code))
        return;
    if (owner->kind == KIND_FILE)
        ((caller *)handler->caller)(1, &(MPI_File){file_handle(owner)}, &code, handler->function);
    else
        ((caller *)handler->caller)(owner->kind == KIND_COMM ? 0 : 2, &(int){object_handle(owner)},
                                    &code, handler->function);
}

EXPORT void MPII_Errhandler_set_cxx(MPI_Errhandler handle, any_function *caller)
{
    ENTER();
    struct errhandler *handler = handle_find(KIND_ERRHANDLER, handle);

    if (handler) {
        handler->call = call_cxx_errhandler;
        handler->caller = caller;
    }
}

EXPORT void MPII_Grequest_set_lang_f77(MPI_Request handle)
{
    ENTER();
    generalised_calls_fortran(handle);
}
