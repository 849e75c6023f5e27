/* A program's own operations. */
#include "runtime/mpi/api/counted/counted.h"

#if LARGE_COUNTS
#define USER_FUNCTION MPI_User_function_c
#else
#define USER_FUNCTION MPI_User_function
#endif

static void call_function(const struct op *op, void *in, void *inout, size_t count,
                          const struct datatype *type)
{
    MPI_Datatype handle = datatype_handle(type);

    ((USER_FUNCTION *)op->function)(in, inout, &(COUNT){(COUNT)count}, &handle);
}

COUNTED(Op_create, USER_FUNCTION *user_fn, int commute, MPI_Op *op)
{
    ENTER();
    NEED(user_fn);

    struct op model = {
        .commutative = commute, .call = call_function, .function = (any_function *)user_fn};

    ANSWER(op, handle_of(KIND_OP, op_new(model)->id));
}

#if !LARGE_COUNTS
API(Op_free, MPI_Op *op)
{
    ENTER();
    struct op *found;

    NEED(op);
    TRY(op_find(*op, &found));
    REQUIRE(!op_is_predefined(found), ERROR_OP, "op is predefined");
    op_release(found);
    *op = MPI_OP_NULL;
    return MPI_SUCCESS;
}

API(Op_commutative, MPI_Op op, int *commute)
{
    ENTER();
    struct op *found;

    TRY(op_find(op, &found));
    NEED(commute);
    *commute = found->commutative;
    return MPI_SUCCESS;
}
#endif
