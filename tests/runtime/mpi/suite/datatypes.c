/* Random datatypes, compared with plain lists of where their values lie. */
#include "suite.h"

enum {
    VALUE_LIMIT = 40000,
    MARGIN = 64
};

struct model {
    MPI_Datatype type;
    long lb, extent;
    int alignment;
    struct value {
        long offset;
        int bytes;
    } *values;
    int count;
    bool bounded;
};

static struct model draw_model(int depth);

static void discard(struct model *model)
{
    int counts[3], combiner;

    MPI_Type_get_envelope(model->type, &counts[0], &counts[1], &counts[2], &combiner);
    if (combiner != MPI_COMBINER_NAMED)
        MPI_Type_free(&model->type);
    free(model->values);
}

static void place(struct model *model, const struct model *old, long offset, int length)
{
    for (int item = 0; item < length; item++, offset += old->extent) {
        long lb = offset + old->lb, ub = lb + old->extent;

        if (model->bounded) {
            ub = ub > model->lb + model->extent ? ub : model->lb + model->extent;
            lb = lb < model->lb ? lb : model->lb;
        }
        model->lb = lb;
        model->extent = ub - lb;
        model->bounded = true;
        model->values = reallocarray(model->values, (size_t)model->count + (size_t)old->count,
                                     sizeof *model->values);
        CHECK(model->values);
        for (int i = 0; i < old->count; i++)
            model->values[model->count++] =
                (struct value){offset + old->values[i].offset, old->values[i].bytes};
    }
    model->alignment = old->alignment > model->alignment ? old->alignment : model->alignment;
}

static void make_vector(struct model *model, const struct model *old)
{
    int count = 1 + draw(5), length = 1 + draw(3), stride = (length + draw(3)) * (draw(4) ? 1 : -1);
    long gap = draw(2) * 8L * (stride < 0 ? -1 : 1);

    if (gap)
        MPI_Type_create_hvector(count, length, stride * old->extent + gap, old->type, &model->type);
    else
        MPI_Type_vector(count, length, stride, old->type, &model->type);
    for (int i = 0; i < count; i++)
        place(model, old, i * (stride * old->extent + gap), length);
}

static void make_indexed(struct model *model, const struct model *old)
{
    int lengths[3], places[3], variant = draw(4), turn = draw(3);
    MPI_Aint addresses[3];

    for (int i = 0; i < 3; i++) {
        lengths[i] = variant < 2 ? 2 : i ? draw(4) : 1;
        places[i] = (i + turn) % 3 * 3 - 2;
        addresses[i] = places[i] * old->extent;
        place(model, old, addresses[i], lengths[i]);
    }
    if (variant == 0)
        MPI_Type_create_indexed_block(3, 2, places, old->type, &model->type);
    else if (variant == 1)
        MPI_Type_create_hindexed_block(3, 2, addresses, old->type, &model->type);
    else if (variant == 2)
        MPI_Type_indexed(3, lengths, places, old->type, &model->type);
    else
        MPI_Type_create_hindexed(3, lengths, addresses, old->type, &model->type);
}

static void make_struct(struct model *model, const struct model *old, int depth)
{
    struct model other = draw_model(depth - 1);
    int lengths[] = {1 + draw(2), 1 + draw(2)};
    MPI_Aint addresses[] = {0, old->lb + lengths[0] * old->extent - other.lb + draw(2) * 8L};

    MPI_Type_create_struct(2, lengths, addresses, (MPI_Datatype[]){old->type, other.type},
                           &model->type);
    place(model, old, addresses[0], lengths[0]);
    place(model, &other, addresses[1], lengths[1]);
    model->extent = (model->extent + model->alignment - 1) / model->alignment * model->alignment;
    discard(&other);
}

/* Of a 2-D array: either a subarray, or one process's share of a distributed one. */
static void make_array(struct model *model, const struct model *old)
{
    int sizes[] = {4 + draw(2), 3 + draw(3)}, subsizes[] = {1 + draw(2), 2},
        starts[] = {draw(3), draw(2)};
    int distributed = draw(2), fortran = draw(2), process = draw(4), cycle = 1 + draw(2);
    int order = fortran ? MPI_ORDER_FORTRAN : MPI_ORDER_C;

    if (distributed)
        MPI_Type_create_darray(4, process, 2, sizes,
                               (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK},
                               (int[]){cycle, MPI_DISTRIBUTE_DFLT_DARG}, (int[]){2, 2}, order,
                               old->type, &model->type);
    else
        MPI_Type_create_subarray(2, sizes, subsizes, starts, order, old->type, &model->type);
    for (int cell = 0; cell < sizes[0] * sizes[1]; cell++) {
        int i = fortran ? cell % sizes[0] : cell / sizes[1],
            j = fortran ? cell / sizes[0] : cell % sizes[1];
        bool owned = i / cycle % 2 == process / 2 && j / ((sizes[1] + 1) / 2) == process % 2;
        bool inside = i >= starts[0] && i < starts[0] + subsizes[0] && j >= starts[1] &&
                      j < starts[1] + subsizes[1];

        place(model, old, cell * old->extent, distributed ? owned : inside);
    }
    model->lb = 0;
    model->extent = old->extent * sizes[0] * sizes[1];
}

/* The model has MPICH's rules for bounds. The other ABIs have the standard's, which
 * tests/runtime/conformance/swap.bats checks. */
static struct model with_own_bounds(struct model model)
{
#if defined(OPEN_MPI) || defined(MPI_ABI)
    MPI_Datatype made = model.type;

    MPI_Type_create_resized(made, model.lb, model.extent, &model.type);
    MPI_Type_free(&made);
#endif
    return model;
}

/* Moves the data to where an array expects it: between 0 and the extent. */
static struct model from_zero(struct model old)
{
    struct model model = {0};

    MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){-old.lb}, old.type, &model.type);
    place(&model, &old, -old.lb, 1);
    discard(&old);
    return with_own_bounds(model);
}

static struct model draw_model(int depth)
{
    static const MPI_Datatype basics[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE};
    struct model model = {0}, old;
    int choice = draw(depth ? 7 : 4);

    if (!depth) {
        model = (struct model){
            basics[choice], 0, 1 << choice, 1 << choice, new_memory(sizeof(struct value)), 1, true};
        model.values[0].bytes = 1 << choice;
        return model;
    }
    old = draw_model(depth - 1);
    if (choice == 0) {
        int count = 1 + draw(4);

        MPI_Type_contiguous(count, old.type, &model.type);
        place(&model, &old, 0, count);
    } else if (choice == 1) {
        place(&model, &old, 0, 1);
        model.lb -= draw(2) * 8L;
        model.extent += 8 + draw(2) * 8L;
        MPI_Type_create_resized(old.type, model.lb, model.extent, &model.type);
    } else if (choice == 2) {
        make_indexed(&model, &old);
    } else if (choice == 3) {
        make_struct(&model, &old, depth);
    } else if (choice == 4) {
        old = from_zero(old);
        make_array(&model, &old);
    } else {
        make_vector(&model, &old);
    }
    discard(&old);
    return with_own_bounds(model);
}

/* Copies between the items and their packed form. With `swap`, the packed form is big-endian. */
static void convert(const struct model *model, int items, char *buffer, char *packed, bool packs,
                    bool swap)
{
    for (int item = 0; item < items; item++) {
        for (const struct value *value = model->values; value < model->values + model->count;
             packed += value++->bytes) {
            for (int i = 0; i < value->bytes; i++) {
                char *native = buffer + item * model->extent + value->offset +
                               (swap ? value->bytes - 1 - i : i);

                *(packs ? &packed[i] : native) = *(packs ? native : &packed[i]);
            }
        }
    }
}

static int check_measures(const struct model *model)
{
    long low = model->values[0].offset, high = low;
    MPI_Aint lb, extent;
    int bytes = 0, reported;

    for (const struct value *value = model->values; value < model->values + model->count; value++) {
        low = value->offset < low ? value->offset : low;
        high = value->offset + value->bytes > high ? value->offset + value->bytes : high;
        bytes += value->bytes;
    }
    MPI_Type_size(model->type, &reported);
    CHECK(reported == bytes);
    MPI_Type_get_extent(model->type, &lb, &extent);
    CHECK(lb == model->lb && extent == model->extent);
    MPI_Type_get_true_extent(model->type, &lb, &extent);
    CHECK(lb == low && extent == high - low);
    return bytes;
}

static void check_data(const struct model *model, int items, int bytes)
{
    size_t room = (size_t)(items * model->extent) + 2 * MARGIN;
    char *source = new_memory(room), *got = new_memory(room), *wanted = new_memory(room);
    char *packed = new_memory((size_t)bytes), *reference = new_memory((size_t)bytes);
    long origin = MARGIN - model->lb;
    MPI_Aint external = 0;
    MPI_Status status;
    int position = 0, elements;

    pattern_fill(source, room, (unsigned)items);
    convert(model, items, source + origin, reference, true, true);
    MPI_Pack_external("external32", source + origin, items, model->type, packed, bytes, &external);
    CHECK(external == bytes && memcmp(packed, reference, (size_t)bytes) == 0);
    convert(model, items, source + origin, reference, true, false);
    convert(model, items, wanted + origin, reference, false, false);
    MPI_Unpack_external("external32", packed, bytes, &(MPI_Aint){0}, got + origin, items,
                        model->type);
    CHECK(memcmp(got, wanted, room) == 0);

    MPI_Pack(source + origin, items, model->type, packed, bytes, &position, WORLD);
    CHECK(position == bytes && memcmp(packed, reference, (size_t)bytes) == 0);
    MPI_Unpack(packed, bytes, &(int){0}, (char *)memset(got, 0, room) + origin, items, model->type,
               WORLD);
    CHECK(memcmp(got, wanted, room) == 0);

    MPI_Sendrecv(source + origin, items, model->type, next, 0,
                 (char *)memset(got, 0, room) + origin, items, model->type, previous, 0, WORLD,
                 &status);
    MPI_Get_elements(&status, model->type, &elements);
    CHECK(elements == items * model->count && memcmp(got, wanted, room) == 0);
    free(source);
    free(got);
    free(wanted);
    free(packed);
    free(reference);
}

static void contents_come_back(void)
{
    MPI_Datatype type, old;
    MPI_Aint stride;
    int integers[2], counts[3], combiner;

    MPI_Type_create_hvector(3, 2, 40, MPI_DOUBLE_INT, &type);
    MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    CHECK(combiner == MPI_COMBINER_HVECTOR && counts[0] == 2 && counts[1] == 1 && counts[2] == 1);
    MPI_Type_get_contents(type, 2, 1, 1, integers, &stride, &old);
    CHECK(integers[0] == 3 && integers[1] == 2 && stride == 40 && old == MPI_DOUBLE_INT);
    MPI_Type_free(&type);
}

void case_datatypes(void)
{
    for (int round = 0; round < rounds; round++) {
        struct model model = draw_model(1 + draw(4));
        int items = draw(10) ? 1 + draw(3) : 1 + draw(VALUE_LIMIT) / model.count;

        doing("datatypes, round %d", round);
        MPI_Type_commit(&model.type);
        check_data(&model, items, items * check_measures(&model));
        discard(&model);
    }
    contents_come_back();
}
