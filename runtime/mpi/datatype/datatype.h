/* Datatypes, as trees of strided parts. A tree is as large as the calls that built it, however much
 * data it describes. */
#pragma once

#include "runtime/mpi/object/error.h"

/* IEEE 754's binary128. */
#ifdef __x86_64__
typedef __float128 quad;
#else
typedef long double quad;
#endif

/* How a predefined type computes. */
enum scalar {
    SCALAR_NONE,
    SCALAR_I8,
    SCALAR_I16,
    SCALAR_I32,
    SCALAR_I64,
    SCALAR_U8,
    SCALAR_U16,
    SCALAR_U32,
    SCALAR_U64,
    SCALAR_FLOAT,
    SCALAR_DOUBLE,
    SCALAR_LONG_DOUBLE,
    SCALAR_QUAD,
    SCALAR_FLOAT_COMPLEX,
    SCALAR_DOUBLE_COMPLEX,
    SCALAR_LONG_DOUBLE_COMPLEX,
    SCALAR_QUAD_COMPLEX,
    SCALAR_FLOAT_INT,
    SCALAR_DOUBLE_INT,
    SCALAR_LONG_INT,
    SCALAR_SHORT_INT,
    SCALAR_LONG_DOUBLE_INT,
    SCALAR_INT_INT,
    SCALAR_FLOAT_FLOAT,
    SCALAR_DOUBLE_DOUBLE,
    SCALAR_I128,
    SCALAR_HALF,
    SCALAR_BFLOAT,
    SCALAR_HALF_COMPLEX,
    SCALAR_COUNT
};

/* The standard's groups of types, which decide the operations allowed. */
enum family {
    FAMILY_NONE = 0,
    FAMILY_INTEGER = 1,
    FAMILY_FLOATING = 2,
    FAMILY_LOGICAL = 4,
    FAMILY_COMPLEX = 8,
    FAMILY_BYTE = 16,
    FAMILY_PAIR = 32
};

/* `blocks` blocks, `stride` bytes apart, of `length` consecutive items of a type. */
struct part {
    ptrdiff_t offset, stride;
    size_t blocks, length;
    struct datatype *type;
    size_t start; /* where its data begins in the packed form */
};

struct numbers {
    int64_t *values;
    size_t count;
};

/* The constructor that made a type, by the name after MPI_COMBINER_. */
// clang-format off
#define COMBINERS(X)                                                                               \
    X(CONTIGUOUS) X(DARRAY) X(DUP) X(F90_COMPLEX) X(F90_INTEGER) X(F90_REAL) X(HINDEXED)           \
    X(HINDEXED_BLOCK) X(HVECTOR) X(INDEXED) X(INDEXED_BLOCK) X(NAMED) X(RESIZED) X(STRUCT)         \
    X(SUBARRAY) X(VECTOR)
// clang-format on

enum constructor {
    COMBINER_NONE,
#define ENUMERATE(name) COMBINER_##name,
    COMBINERS(ENUMERATE)
#undef ENUMERATE
};

/* The arguments of the constructor, for MPI_Type_get_contents. */
struct contents {
    enum constructor combiner;
    struct numbers integers, addresses, large_counts;
    struct datatype **types;
    size_t type_count;
};

/* Which of a type's bounds the program chose. In a type that is made from it, such a bound prevails
 * over those that only follow from the data. */
struct marks {
    bool lower, upper;
};

struct datatype {
    struct object object;
    size_t size;
    ptrdiff_t lb, extent, true_lb, true_extent;
    struct marks marks;
    bool contiguous; /* one item is one run of bytes, in order */
    bool dense;      /* and so is any number of items */
    bool committed, predefined;
    bool permanent; /* predefined, or from MPI_Type_create_f90_* */
    int user_references;
    size_t alignment, basic_count, external_size;
    struct datatype *element; /* the one predefined type that all of the data has, or NULL */
    enum scalar scalar;
    enum family family;
    struct part *parts; /* none is empty; basic types have none */
    size_t part_count;
    struct contents contents;
};

enum predefined_type {
    TYPE_NONE,
#define BASIC(name, ...) TYPE_##name,
#define PAIR(name, ...) TYPE_##name,
#include "runtime/mpi/datatype/predefined.def"
#undef BASIC
#undef PAIR
    TYPE_LIMIT
};

INTERNAL struct datatype predefined_types[TYPE_LIMIT];

static inline enum predefined_type datatype_which(const struct datatype *predefined)
{
    return (enum predefined_type)(predefined - predefined_types);
}

void datatypes_start(void);

/* Takes the array of parts, and keeps their types. The result has no id yet. */
struct datatype *datatype_new(struct part *parts, size_t count);
struct datatype *datatype_of_part(struct part part);
void datatype_resize(struct datatype *type, ptrdiff_t lb, ptrdiff_t extent);
/* Adds the padding that a C compiler puts at the end of a struct, unless the end is marked. */
void datatype_pad(struct datatype *type);
void datatype_destroy(struct datatype *type);

static inline struct datatype *datatype_keep(struct datatype *type)
{
    type->object.references++;
    return type;
}

static inline void datatype_release(struct datatype *type)
{
    if (--type->object.references == 0)
        datatype_destroy(type);
}

/* The bytes that `count` items touch begin at *first and number the result. */
INLINE size_t datatype_reach(const struct datatype *type, size_t count, ptrdiff_t *first)
{
    ptrdiff_t along = count ? (ptrdiff_t)(count - 1) * type->extent : 0;

    *first = type->true_lb + (along < 0 ? along : 0);
    return count && type->size ? (size_t)(type->true_extent + labs(along)) : 0;
}

/* How many basic values are in so many packed bytes; -1 if they end inside one. */
int64_t datatype_count_basics(const struct datatype *type, size_t bytes);
/* The reverse. */
size_t datatype_bytes_of_basics(const struct datatype *type, size_t basics);

/* `count` pieces of `bytes` each, the first at `offset` from the buffer and the rest `stride`
 * apart. */
struct run {
    ptrdiff_t offset, stride;
    size_t bytes, count;
    struct datatype *type; /* of the values in a piece, except with WALK_BYTES */
};

enum walk_depth {
    WALK_BYTES,    /* runs are as long as can be */
    WALK_ELEMENTS, /* runs hold one predefined type; a padded pair is a piece of its own */
    WALK_BASICS    /* runs hold one basic type */
};

typedef void run_visitor(void *context, const struct run *run);

/* Flattens consecutive items of a type: visits, in order, the places that hold the packed bytes
 * from `skip` to `skip + bytes`. */
void datatype_walk(struct datatype *type, size_t skip, size_t bytes, enum walk_depth depth,
                   run_visitor *visit, void *context);
