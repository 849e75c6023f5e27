#include "runtime/mpi/datatype/op.h"

#include <limits.h>

enum {
    ORDERED = FAMILY_INTEGER | FAMILY_FLOATING,
    ARITHMETIC = ORDERED | FAMILY_COMPLEX,
    LOGICAL = ORDERED | FAMILY_LOGICAL, /* the standard has no floating types here, but MPICH has */
    BITWISE = FAMILY_INTEGER | FAMILY_BYTE
};

struct op predefined_ops[OP_LIMIT] = {
#define OPERATION(name, accepted)                                                                  \
    [OP_##name] = {.operation = OP_##name, .commutative = true, .families = (accepted)},
#include "runtime/mpi/datatype/operations.def"
};

struct op *op_new(struct op model)
{
    struct op *op = allocate(sizeof *op);

    *op = model;
    op->references = 1;
    op->id = registry_add(KIND_OP, op);
    return op;
}

struct op *op_keep(struct op *op)
{
    if (!op_is_predefined(op))
        op->references++;
    return op;
}

void op_release(struct op *op)
{
    if (!op_is_predefined(op) && --op->references == 0) {
        registry_remove(KIND_OP, op->id);
        binding_state_destroy(op->state);
        free(op);
    }
}

struct operands {
    kernel *kernel;
    const void *left, *right;
    void *out;
};

static void apply_to_run(void *context, const struct run *run)
{
    const struct operands *operands = context;

    for (size_t i = 0; i < run->count; i++) {
        ptrdiff_t offset = run->offset + (ptrdiff_t)i * run->stride;

        operands->kernel(displace(operands->left, offset), displace(operands->right, offset),
                         displace(operands->out, offset), run->bytes / run->type->size);
    }
}

/* Most of the functions that programs give take an int, so no count is larger. */
static void call_in_pieces(const struct op *op, const void *in, void *inout, size_t count,
                           const struct datatype *type)
{
    for (size_t done = 0; done < count; done += INT_MAX) {
        ptrdiff_t offset = (ptrdiff_t)done * type->extent;

        op->call(op, displace(in, offset), displace(inout, offset), smaller(INT_MAX, count - done),
                 type);
    }
}

void op_apply(const struct op *op, const void *left, const void *right, void *out, size_t count,
              struct datatype *type)
{
    if (!count || !type->size)
        return;
    if (!op_is_predefined(op)) {
        struct span to = span_of(out, count, type), from = span_of(right, count, type);

        span_copy(&to, &from);
        call_in_pieces(op, left, out, count, type);
        return;
    }

    struct operands operands = {kernel_for(op->operation, type->element->scalar), left, right, out};

    if (type->predefined)
        operands.kernel(left, right, out, count);
    else
        datatype_walk(type, 0, count * type->size, WALK_ELEMENTS, apply_to_run, &operands);
}
