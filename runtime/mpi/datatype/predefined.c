#include "runtime/mpi/datatype/datatype.h"

struct datatype predefined_types[TYPE_LIMIT];

static void predefine(struct datatype *type, const char *name)
{
    type->object = (struct object){.kind = KIND_DATATYPE, .references = 1};
    object_set_name(&type->object, name);
    type->committed = type->predefined = type->permanent = true;
    type->element = type;
    type->contents.combiner = COMBINER_NAMED;
}

static void define_basic(enum predefined_type which, const char *name, size_t size,
                         size_t external_size, enum scalar scalar, enum family family)
{
    struct datatype *type = &predefined_types[which];

    *type = (struct datatype){
        .size = size,
        .true_extent = (ptrdiff_t)size,
        .marks = {which == TYPE_LB, which == TYPE_UB},
        .contiguous = true,
        .alignment = larger(1, family == FAMILY_COMPLEX ? size / 2 : size),
        .basic_count = size > 0,
        .external_size = external_size,
        .scalar = scalar,
        .family = family,
    };
    datatype_resize(type, 0, (ptrdiff_t)size);
    predefine(type, name);
}

static void define_pair(enum predefined_type which, const char *name, enum scalar scalar,
                        struct datatype *value, struct datatype *index)
{
    struct part *parts = allocate(2 * sizeof *parts);

    parts[0] = (struct part){.blocks = 1, .length = 1, .type = value};
    parts[1] = (struct part){.offset = (ptrdiff_t)round_up(value->size, index->alignment),
                             .blocks = 1,
                             .length = 1,
                             .type = index};

    AUTO_FREE struct datatype *made = datatype_new(parts, 2);

    datatype_pad(made);
    made->scalar = scalar;
    made->family = scalar == SCALAR_NONE ? FAMILY_NONE : FAMILY_PAIR;
    predefined_types[which] = *made;
    predefine(&predefined_types[which], name);
}

void datatypes_start(void)
{
#define BASIC(name, size, external_size, scalar, family)                                           \
    define_basic(TYPE_##name, "MPI_" #name, size, external_size, SCALAR_##scalar, FAMILY_##family);
#define PAIR(name, scalar, value, index)                                                           \
    define_pair(TYPE_##name, "MPI_" #name, SCALAR_##scalar, &predefined_types[TYPE_##value],       \
                &predefined_types[TYPE_##index]);
#include "runtime/mpi/datatype/predefined.def"
    object_set_name(&predefined_types[TYPE_C_FLOAT16].object, "MPIX_C_FLOAT16");
    object_set_name(&predefined_types[TYPE_BFLOAT16].object, "MPIX_BFLOAT16");
}
