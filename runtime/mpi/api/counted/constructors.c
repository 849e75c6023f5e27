/* Making datatypes. */
#include "runtime/mpi/api/counted/counted.h"

static void note(struct numbers *numbers, MPI_Count value)
{
    *APPEND(numbers->values, numbers->count) = value;
}

#define NOTE_ALL(numbers, array, length)                                                           \
    for (MPI_Count i_ = 0; i_ < (length); i_++)                                                    \
    note((numbers), (array)[i_])

/* The large twins file every count and address under the large counts. */
static struct numbers *counts_of(struct datatype *type)
{
    return LARGE_COUNTS ? &type->contents.large_counts : &type->contents.integers;
}

static struct numbers *addresses_of(struct datatype *type)
{
    return LARGE_COUNTS ? &type->contents.large_counts : &type->contents.addresses;
}

static void note_type(struct datatype *type, struct datatype *old)
{
    *APPEND(type->contents.types, type->contents.type_count) = datatype_keep(old);
}

static int publish(struct datatype *type, enum constructor combiner, struct datatype *old,
                   MPI_Datatype *newtype)
{
    if (combiner == COMBINER_RESIZED || combiner == COMBINER_SUBARRAY ||
        combiner == COMBINER_DARRAY)
        type->marks = (struct marks){true, true};
    if (ABI_HAS_STANDARD_BOUNDS || combiner == COMBINER_STRUCT)
        datatype_pad(type);
    if (!ABI_HAS_STANDARD_BOUNDS)
        type->marks = (struct marks){0};
    type->contents.combiner = combiner;
    if (old)
        note_type(type, old);
    *newtype = datatype_publish(type);
    return MPI_SUCCESS;
}

#define ENTER_CONSTRUCTOR()                                                                        \
    ENTER();                                                                                       \
    struct datatype *old;                                                                          \
    TRY(datatype_find(oldtype, &old));                                                             \
    NEED(newtype)

COUNTED(Type_contiguous, COUNT count, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    ENTER_CONSTRUCTOR();
    NOT_NEGATIVE(count, ERROR_COUNT);

    struct datatype *type =
        datatype_of_part((struct part){.blocks = 1, .length = (size_t)count, .type = old});

    note(counts_of(type), count);
    return publish(type, COMBINER_CONTIGUOUS, old, newtype);
}

static int make_vector(enum constructor combiner, COUNT count, COUNT blocklength, MPI_Count stride,
                       struct datatype *old, MPI_Datatype *newtype)
{
    bool in_bytes = combiner == COMBINER_HVECTOR;

    NOT_NEGATIVE(count, ERROR_COUNT);
    NOT_NEGATIVE(blocklength, ERROR_ARG);

    struct datatype *type =
        datatype_of_part((struct part){.stride = in_bytes ? stride : stride * old->extent,
                                       .blocks = (size_t)count,
                                       .length = (size_t)blocklength,
                                       .type = old});

    note(counts_of(type), count);
    note(counts_of(type), blocklength);
    note(in_bytes ? addresses_of(type) : counts_of(type), stride);
    return publish(type, combiner, old, newtype);
}

COUNTED(Type_vector, COUNT count, COUNT blocklength, COUNT stride, MPI_Datatype oldtype,
        MPI_Datatype *newtype)
{
    ENTER_CONSTRUCTOR();
    return make_vector(COMBINER_VECTOR, count, blocklength, stride, old, newtype);
}

COUNTED(Type_create_hvector, COUNT count, COUNT blocklength, BYTE_COUNT stride,
        MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    ENTER_CONSTRUCTOR();
    return make_vector(COMBINER_HVECTOR, count, blocklength, stride, old, newtype);
}

/* The arguments of the constructors that list blocks. Each has one of each pair. */
struct listing {
    enum constructor combiner;
    COUNT count;
    const COUNT *blocklengths, *blocklength;
    const COUNT *displacements;
    const BYTE_COUNT *addresses;
    const MPI_Datatype *types;
    struct datatype *old;
};

static int list_parts(const struct listing *listing, struct part *parts)
{
    for (COUNT i = 0; i < listing->count; i++) {
        COUNT blocklength = listing->blocklength ? *listing->blocklength : listing->blocklengths[i];

        NOT_NEGATIVE(blocklength, ERROR_ARG);
        parts[i] = (struct part){.blocks = 1, .length = (size_t)blocklength, .type = listing->old};
        if (!listing->old)
            TRY(datatype_find(listing->types[i], &parts[i].type));
        parts[i].offset = listing->addresses ? listing->addresses[i]
                                             : listing->displacements[i] * parts[i].type->extent;
    }
    return MPI_SUCCESS;
}

static int make_listed(struct listing listing, MPI_Datatype *newtype)
{
    COUNT count = listing.count;

    NOT_NEGATIVE(count, ERROR_COUNT);
    REQUIRE(!count ||
                ((listing.blocklength || listing.blocklengths) &&
                 (listing.displacements || listing.addresses) && (listing.old || listing.types)),
            ERROR_ARG, "an array is NULL");

    AUTO_FREE struct part *parts = allocate((size_t)count * sizeof *parts);

    TRY(list_parts(&listing, parts));

    struct datatype *type = datatype_new(TAKE(parts), (size_t)count);

    note(counts_of(type), count);
    if (listing.blocklength)
        note(counts_of(type), *listing.blocklength);
    else
        NOTE_ALL(counts_of(type), listing.blocklengths, count);
    if (listing.addresses)
        NOTE_ALL(addresses_of(type), listing.addresses, count);
    else
        NOTE_ALL(counts_of(type), listing.displacements, count);
    for (COUNT i = 0; !listing.old && i < count; i++)
        note_type(type, datatype_lookup(listing.types[i]));
    return publish(type, listing.combiner, listing.old, newtype);
}

COUNTED(Type_indexed, COUNT count, const COUNT blocklengths[], const COUNT displacements[],
        MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    ENTER_CONSTRUCTOR();
    return make_listed((struct listing){COMBINER_INDEXED, count, .blocklengths = blocklengths,
                                        .displacements = displacements, .old = old},
                       newtype);
}

COUNTED(Type_create_hindexed, COUNT count, const COUNT blocklengths[],
        const BYTE_COUNT displacements[], MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    ENTER_CONSTRUCTOR();
    return make_listed((struct listing){COMBINER_HINDEXED, count, .blocklengths = blocklengths,
                                        .addresses = displacements, .old = old},
                       newtype);
}

COUNTED(Type_create_indexed_block, COUNT count, COUNT blocklength, const COUNT displacements[],
        MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    ENTER_CONSTRUCTOR();
    return make_listed((struct listing){COMBINER_INDEXED_BLOCK, count, .blocklength = &blocklength,
                                        .displacements = displacements, .old = old},
                       newtype);
}

COUNTED(Type_create_hindexed_block, COUNT count, COUNT blocklength,
        const BYTE_COUNT displacements[], MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    ENTER_CONSTRUCTOR();
    return make_listed((struct listing){COMBINER_HINDEXED_BLOCK, count, .blocklength = &blocklength,
                                        .addresses = displacements, .old = old},
                       newtype);
}

COUNTED(Type_create_struct, COUNT count, const COUNT blocklengths[],
        const BYTE_COUNT displacements[], const MPI_Datatype types[], MPI_Datatype *newtype)
{
    ENTER();
    NEED(newtype);
    return make_listed((struct listing){COMBINER_STRUCT, count, .blocklengths = blocklengths,
                                        .addresses = displacements, .types = types},
                       newtype);
}

COUNTED(Type_create_resized, MPI_Datatype oldtype, BYTE_COUNT lb, BYTE_COUNT extent,
        MPI_Datatype *newtype)
{
    ENTER_CONSTRUCTOR();
    struct datatype *type = datatype_of_part((struct part){.blocks = 1, .length = 1, .type = old});

    datatype_resize(type, lb, extent);
    note(addresses_of(type), lb);
    note(addresses_of(type), extent);
    return publish(type, COMBINER_RESIZED, old, newtype);
}

/* One dimension of an array of `row`, which it releases: blocks of `length` rows, every `period`
 * rows from `first` on, cut off at `size`. */
static struct datatype *add_dimension(struct datatype *row, MPI_Count size, MPI_Count first,
                                      MPI_Count length, MPI_Count period)
{
    MPI_Count left = first < size ? size - first : 0;
    MPI_Count blocks = left >= length ? (left - length) / period + 1 : 0;
    MPI_Count rest = left > blocks * period ? left - blocks * period : 0;
    struct part *parts = allocate(2 * sizeof *parts);

    parts[0] = (struct part){.offset = first * row->extent,
                             .stride = period * row->extent,
                             .blocks = (size_t)blocks,
                             .length = (size_t)length,
                             .type = row};
    parts[1] = (struct part){.offset = (first + blocks * period) * row->extent,
                             .blocks = 1,
                             .length = (size_t)rest,
                             .type = row};

    struct datatype *type = datatype_new(parts, 2);

    datatype_resize(type, 0, size * row->extent);
    datatype_release(row);
    return type;
}

static int check_array(int ndims, int order)
{
    REQUIRE(ndims > 0, ERROR_DIMS, "ndims is %d, which is not positive", ndims);
    REQUIRE(order == MPI_ORDER_C || order == MPI_ORDER_FORTRAN, ERROR_ARG,
            "order is %d, not MPI_ORDER_C or MPI_ORDER_FORTRAN", order);
    return MPI_SUCCESS;
}

COUNTED(Type_create_subarray, int ndims, const COUNT sizes[], const COUNT subsizes[],
        const COUNT starts[], int order, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    ENTER_CONSTRUCTOR();
    TRY(check_array(ndims, order));
    REQUIRE(sizes && subsizes && starts, ERROR_ARG, "an array is NULL");
    for (int i = 0; i < ndims; i++)
        REQUIRE(sizes[i] > 0 && subsizes[i] >= 0 && starts[i] >= 0 &&
                    subsizes[i] <= sizes[i] - starts[i],
                ERROR_ARG, "in dimension %d, subsize %ld from start %ld does not fit size %ld", i,
                (long)subsizes[i], (long)starts[i], (long)sizes[i]);

    struct datatype *type = datatype_keep(old);

    for (int i = 0; i < ndims; i++) {
        int d = order == MPI_ORDER_C ? ndims - 1 - i : i;

        type = add_dimension(type, sizes[d], starts[d], subsizes[d], sizes[d]);
    }
    note(&type->contents.integers, ndims);
    NOTE_ALL(counts_of(type), sizes, ndims);
    NOTE_ALL(counts_of(type), subsizes, ndims);
    NOTE_ALL(counts_of(type), starts, ndims);
    note(&type->contents.integers, order);
    return publish(type, COMBINER_SUBARRAY, old, newtype);
}

static MPI_Count block_length(MPI_Count gsize, int distrib, int darg, int psize)
{
    if (distrib == MPI_DISTRIBUTE_NONE)
        return gsize;
    if (darg != MPI_DISTRIBUTE_DFLT_DARG)
        return darg;
    return distrib == MPI_DISTRIBUTE_CYCLIC ? 1 : (gsize + psize - 1) / psize;
}

static int check_distribution(int dimension, MPI_Count gsize, int distrib, int darg, int psize)
{
    REQUIRE(distrib == MPI_DISTRIBUTE_BLOCK || distrib == MPI_DISTRIBUTE_CYCLIC ||
                distrib == MPI_DISTRIBUTE_NONE,
            ERROR_ARG, "distribs[%d] is %d, which is no distribution", dimension, distrib);
    REQUIRE(gsize > 0 && psize > 0 && block_length(gsize, distrib, darg, psize) > 0, ERROR_ARG,
            "gsizes, dargs or psizes is not positive in dimension %d", dimension);
    REQUIRE(distrib == MPI_DISTRIBUTE_CYCLIC ||
                block_length(gsize, distrib, darg, psize) * psize >= gsize,
            ERROR_ARG, "the blocks of dargs[%d] do not cover the array", dimension);
    REQUIRE(distrib != MPI_DISTRIBUTE_NONE || psize == 1, ERROR_ARG,
            "psizes[%d] must be 1 with MPI_DISTRIBUTE_NONE", dimension);
    return MPI_SUCCESS;
}

COUNTED(Type_create_darray, int size, int rank, int ndims, const COUNT gsizes[],
        const int distribs[], const int dargs[], const int psizes[], int order,
        MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    ENTER_CONSTRUCTOR();
    MPI_Count product = 1;

    TRY(check_array(ndims, order));
    REQUIRE(gsizes && distribs && dargs && psizes, ERROR_ARG, "an array is NULL");
    REQUIRE(rank >= 0 && rank < size, ERROR_RANK, "rank is %d, but size is %d", rank, size);
    for (int i = 0; i < ndims && product <= size; product *= psizes[i++])
        TRY(check_distribution(i, gsizes[i], distribs[i], dargs[i], psizes[i]));
    REQUIRE(product == size, ERROR_ARG, "the product of psizes is not size (%d)", size);

    struct datatype *type = datatype_keep(old);

    for (int i = 0; i < ndims; i++) {
        int d = order == MPI_ORDER_C ? ndims - 1 - i : i, place = rank;
        MPI_Count length = block_length(gsizes[d], distribs[d], dargs[d], psizes[d]);

        for (int later = d + 1; later < ndims; later++)
            place /= psizes[later];
        type =
            add_dimension(type, gsizes[d], place % psizes[d] * length, length, psizes[d] * length);
    }

    struct numbers *integers = &type->contents.integers;

    NOTE_ALL(integers, ((int[]){size, rank, ndims}), 3);
    NOTE_ALL(counts_of(type), gsizes, ndims);
    NOTE_ALL(integers, distribs, ndims);
    NOTE_ALL(integers, dargs, ndims);
    NOTE_ALL(integers, psizes, ndims);
    note(integers, order);
    return publish(type, COMBINER_DARRAY, old, newtype);
}
