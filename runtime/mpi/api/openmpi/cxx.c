/* What the MPI:: classes of Open MPI 4.1, in its own libmpi_cxx, need of the C library. Programs
 * link that whether or not they use the classes, so all that it names must exist. */
#include "runtime/mpi/api/support/attribute.h"

#include <dlfcn.h>

/* It looks here only for errors of Open MPI's own, which never arise. */
EXPORT char ompi_errcodes_intern[128], ompi_registered_datareps[64];
EXPORT int ompi_errcode_intern_lastused;

/* The operation's function is the binding's, and takes the program's as a last argument. */
static void call_operation(const struct op *op, void *in, void *inout, size_t count,
                           const struct datatype *type)
{
    typedef void intercept(void *in, void *inout, int *count, MPI_Datatype *datatype,
                           any_function *function);
    MPI_Datatype handle = datatype_handle(type);

    ((intercept *)op->caller)(in, inout, &(int){(int)count}, &handle, op->function);
}

EXPORT void ompi_op_set_cxx_callback(MPI_Op handle, any_function *function)
{
    ENTER();
    struct op *op = handle_find(KIND_OP, handle);

    if (op) {
        op->call = call_operation;
        op->caller = op->function;
        op->function = function;
    }
}

/* Where the binding keeps functions in what it takes for Open MPI's error handler. */
enum {
    COMM_FUNCTION_OFFSET = 0x58, /* those for files and windows follow */
    DISPATCHER_OFFSET = 0x78
};

static any_function *function_at(const void *handler, size_t offset)
{
    any_function *function;

    memcpy((void *)&function, (const char *)handler + offset, sizeof function);
    return function;
}

/* It may throw, and an exception runs no cleanup in C. So the calls are left before it runs, and
 * entered again if it returns. */
static void run_outside_calls(any_function *function, any_handle owner, int code,
                              any_function *users)
{
    typedef void callback(any_handle * owner, int *code, const char *call, any_function *users);
    struct call *call = current_call;

    if (!call) {
        ((callback *)function)(&owner, &code, "MPI", users);
        return;
    }

    struct call before = *call;

    call_leave(call);
    run_outside_calls(function, owner, code, users);
    call_enter(call, before.name, false);
    call->owner = before.owner;
}

static any_handle handle_of_owner(const struct object *owner)
{
    return owner->kind == KIND_FILE ? (any_handle)file_handle(owner) : object_handle(owner);
}

/* MPI::Init stores the functions that throw. Without them the error is only returned. */
static void throw_exception(const struct errhandler *handler UNUSED, struct object *owner, int code)
{
    size_t slot = owner->kind == KIND_FILE ? 1 : owner->kind == KIND_WINDOW ? 2 : 0;
    any_function *function =
        function_at(MPI_ERRORS_THROW_EXCEPTIONS, COMM_FUNCTION_OFFSET + slot * sizeof function);

    if (function)
        run_outside_calls(function, handle_of_owner(owner), code, NULL);
}

struct errhandler errors_throw = {.call = throw_exception};

static void dispatch(const struct errhandler *handler, struct object *owner, int code)
{
    run_outside_calls(function_at(handler->state.data, DISPATCHER_OFFSET), handle_of_owner(owner),
                      code, handler->function);
}

/* The binding writes into what this returns, so the handle is an address, as predefined ones are.
 * Open MPI numbers communicators, windows and files from 1. */
EXPORT MPI_Errhandler ompi_errhandler_create(int type, any_function *function)
{
    ENTER();
    enum object_kind kind = type == 1 ? KIND_COMM : type == 2 ? KIND_WINDOW : KIND_FILE;
    MPI_Errhandler handle = xcalloc(1, sizeof *handle);
    struct errhandler *handler = errhandler_new((struct errhandler){
        .kind = kind, .call = dispatch, .function = function, .state = {handle, free}});

    handle->head = (struct predefined){
        KIND_ERRHANDLER, handle_toint(handle_of(KIND_ERRHANDLER, handler->id)), handler};
    return handle;
}

/* The binding calls it for errors that concern no object. */
EXPORT int ompi_errhandler_invoke(void *handler UNUSED, void *object UNUSED, int type UNUSED,
                                  int code)
{
    ENTER();
    return error_raise(code);
}

/* MPI::Comm::keyval_intercept_data_t, of the binding's public header. */
struct comm_callbacks {
    MPI_Copy_function *copy_in_c;
    MPI_Delete_function *delete_in_c;
    int (*copy)(const void *comm, int key, void *state, void *in, void *out, bool *flag);
    int (*delete)(void *comm, int key, void *value, void *state);
    void *state;
};

/* An object of a class that derives from MPI::Comm. */
struct comm_object {
    const void *methods;
    MPI_Comm handle;
};

/* The binding would choose the class by reading Open MPI's struct behind the handle. A table of
 * methods starts two words after its symbol. */
static struct comm_object object_for(MPI_Comm handle)
{
    const struct comm *comm = comm_lookup(handle);
    int shape = comm->topology ? (int)comm->topology->kind : -1;
    const char *symbol = comm->inter                   ? "_ZTVN3MPI9IntercommE"
                         : shape == TOPOLOGY_CARTESIAN ? "_ZTVN3MPI8CartcommE"
                         : shape == TOPOLOGY_GRAPH     ? "_ZTVN3MPI9GraphcommE"
                                                       : "_ZTVN3MPI9IntracommE";
    void *binding = dlopen("libmpi_cxx.so.40", RTLD_LAZY | RTLD_NOLOAD);

    return (struct comm_object){displace(dlsym(binding, symbol), 2 * sizeof(void *)), handle};
}

static int copy_attribute(MPI_Comm handle, int key, void *state, void *in, void *out, int *flag)
{
    const struct comm_callbacks *callbacks = state;
    struct comm_object object = object_for(handle);
    bool wanted = false;

    if (callbacks->copy_in_c)
        return callbacks->copy_in_c(handle, key, callbacks->state, in, out, flag);

    int error = callbacks->copy(&object, key, callbacks->state, in, out, &wanted);

    *flag = wanted;
    return error;
}

static int delete_attribute(MPI_Comm handle, int key, void *value, void *state)
{
    const struct comm_callbacks *callbacks = state;
    struct comm_object object = object_for(handle);

    return callbacks->delete_in_c ? callbacks->delete_in_c(handle, key, value, callbacks->state)
                                  : callbacks->delete(&object, key, value, callbacks->state);
}

/* Open MPI numbers communicators, datatypes and windows from 1. */
EXPORT int ompi_attr_create_keyval(int type, MPI_Copy_function *on_copy,
                                   MPI_Delete_function *on_delete, int *key, void *state,
                                   int flags UNUSED, void *bindings_state)
{
    ENTER();
    if (type == 1 && bindings_state)
        return keyval_create(KIND_COMM, copy_attribute, delete_attribute, state, key);
    return keyval_create(type == 1   ? KIND_COMM
                         : type == 2 ? KIND_DATATYPE
                                     : KIND_WINDOW,
                         on_copy, on_delete, state, key);
}
