/* Raising errors, through the handler of the object that they concern. */
#pragma once

#include "runtime/mpi/core/call.h"
#include "runtime/mpi/object/error_code.h"
#include "runtime/mpi/object/object.h"

struct errhandler {
    int id; /* 0 if it is predefined */
    int references;
    bool fatal;
    bool defers;           /* to the handler of the errors that concern no object */
    enum object_kind kind; /* of the objects that it suits */
    /* Runs the program's function, directly or through another language's `caller`. */
    void (*call)(const struct errhandler *handler, struct object *owner, int code);
    any_function *function, *caller;
    struct binding_state state;
};

INTERNAL struct errhandler errors_are_fatal, errors_abort, errors_return;
/* What a communicator or a window has until the program chooses. It sees MPI_ERRORS_ARE_FATAL. */
INTERNAL struct errhandler errors_unchosen;

struct errhandler *errhandler_new(struct errhandler model);
struct errhandler *errhandler_keep(struct errhandler *errhandler);
/* Accepts NULL. */
void errhandler_release(struct errhandler *errhandler);

/* Runs the handler of the current call's owner, and returns the code. */
int error_raise(int code) __attribute__((cold));

/* Shows the compiler that a failure is never NO_ERROR. */
static inline int error_nonzero(int code)
{
    return code ? code : -1;
}

#define fail(class, ...) error_nonzero(error_raise(error_make((class), __VA_ARGS__)))
#define REQUIRE(condition, class, ...)                                                             \
    do {                                                                                           \
        if (UNLIKELY(!(condition)))                                                                \
            return fail((class), __VA_ARGS__);                                                     \
    } while (0)
#define NOT_NEGATIVE(number, class)                                                                \
    REQUIRE((number) >= 0, (class), "%s is %ld, which is negative", #number, (long)(number))

static inline void error_set_owner(struct object *object)
{
    if (!current_call->owner)
        current_call->owner = object;
}
