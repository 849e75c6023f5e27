#include "runtime/mpi/object/error.h"

#include "runtime/mpi/core/report.h"
#include "runtime/mpi/object/comm.h"

struct errhandler errors_are_fatal = {.fatal = true}, errors_abort = {.fatal = true}, errors_return;
struct errhandler errors_unchosen = {.fatal = true};

/* MPI 3 gives errors that concern no object to MPI_COMM_WORLD, and MPI 4 to MPI_COMM_SELF. */
static struct object *default_owner(void)
{
    const struct errhandler *handler = comm_self.object.errhandler;
    bool is_chosen = handler && handler != &errors_unchosen && handler != &errors_are_fatal;

    return is_chosen ? &comm_self.object : &comm_world.object;
}

int error_raise(int code)
{
    struct object *owner = current_call->owner;

    if (!owner || (owner->errhandler && owner->errhandler->defers))
        owner = default_owner();

    const struct errhandler *handler = owner->errhandler;

    error_blame(code, call_name());
    if (!handler || handler->fatal) {
        char text[ERROR_TEXT_SIZE];

        error_text(code, text, sizeof text);
        if (!*text)
            snprintf(text, sizeof text, "%s raised the error code %d", call_name(), code);
        report_fatal(FINDING_MPI_ERROR, NULL, "%s", text);
    }
    if (handler->call)
        handler->call(handler, owner, code);
    return code;
}

struct errhandler *errhandler_new(struct errhandler model)
{
    struct errhandler *handler = allocate(sizeof *handler);

    *handler = model;
    handler->references = 1;
    handler->id = registry_add(KIND_ERRHANDLER, handler);
    return handler;
}

struct errhandler *errhandler_keep(struct errhandler *errhandler)
{
    if (errhandler->id)
        errhandler->references++;
    return errhandler;
}

void errhandler_release(struct errhandler *errhandler)
{
    if (errhandler && errhandler->id && --errhandler->references == 0) {
        registry_remove(KIND_ERRHANDLER, errhandler->id);
        binding_state_destroy(errhandler->state);
        free(errhandler);
    }
}
