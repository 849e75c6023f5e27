#include "runtime/mpi/datatype/datatype.h"

struct bounds {
    ptrdiff_t low, high;
    bool set;
};

static void bounds_include(struct bounds *bounds, ptrdiff_t low, ptrdiff_t high)
{
    if (!bounds->set || low < bounds->low)
        bounds->low = low;
    if (!bounds->set || high > bounds->high)
        bounds->high = high;
    bounds->set = true;
}

/* Includes every item of a part, given one item's own bounds. Steps may be negative. */
static void bounds_include_part(struct bounds *bounds, const struct part *part, ptrdiff_t lb,
                                ptrdiff_t extent)
{
    ptrdiff_t across = (ptrdiff_t)(part->blocks - 1) * part->stride;
    ptrdiff_t along = (ptrdiff_t)(part->length - 1) * part->type->extent;
    ptrdiff_t first = part->offset + lb;

    bounds_include(bounds, first + (across < 0 ? across : 0) + (along < 0 ? along : 0),
                   first + extent + (across > 0 ? across : 0) + (along > 0 ? along : 0));
}

static bool part_is_contiguous(const struct part *part)
{
    const struct datatype *type = part->type;

    return type->contiguous && (part->length == 1 || type->dense) &&
           (part->blocks == 1 || part->stride == (ptrdiff_t)(part->length * type->size));
}

static void add_data(struct datatype *type, struct part part, struct bounds *data)
{
    const struct datatype *child = part.type;
    size_t items = part.blocks * part.length;

    if (!part_is_contiguous(&part) || (data->set && part.offset + child->true_lb != data->high))
        type->contiguous = false;
    type->element = !data->set || type->element == child->element ? child->element : NULL;
    bounds_include_part(data, &part, child->true_lb, child->true_extent);
    part.start = type->size;
    type->size += items * child->size;
    type->basic_count += items * child->basic_count;
    type->external_size += items * child->external_size;
    type->alignment = larger(type->alignment, child->alignment);
    datatype_keep(part.type);
    type->parts[type->part_count++] = part;
}

struct datatype *datatype_new(struct part *parts, size_t count)
{
    struct datatype *type = allocate(sizeof *type);
    struct bounds all = {0}, data = {0}, lower = {0}, upper = {0};

    *type = (struct datatype){.object = {.kind = KIND_DATATYPE, .references = 1},
                              .contiguous = true,
                              .alignment = 1,
                              .parts = parts};
    for (size_t i = 0; i < count; i++) {
        const struct part *part = &parts[i];

        if (!part->blocks || !part->length)
            continue;
        if (part->type->marks.lower)
            bounds_include_part(&lower, part, part->type->lb, 0);
        if (part->type->marks.upper)
            bounds_include_part(&upper, part, part->type->lb + part->type->extent, 0);
        if (part->type->size || part->type->extent || part->type->lb)
            bounds_include_part(&all, part, part->type->lb, part->type->extent);
        if (part->type->size)
            add_data(type, *part, &data);
    }
    type->true_lb = data.low;
    type->true_extent = data.high - data.low;
    all.low = lower.set ? lower.low : all.low;
    all.high = upper.set ? upper.high : all.high;
    datatype_resize(type, all.low, all.high - all.low);
    type->marks = (struct marks){lower.set, upper.set};
    return type;
}

struct datatype *datatype_of_part(struct part part)
{
    struct part *parts = allocate(sizeof *parts);

    *parts = part;
    return datatype_new(parts, 1);
}

void datatype_resize(struct datatype *type, ptrdiff_t lb, ptrdiff_t extent)
{
    type->lb = lb;
    type->extent = extent;
    type->dense = type->contiguous && extent == (ptrdiff_t)type->size;
}

void datatype_pad(struct datatype *type)
{
    if (type->extent > 0 && !type->marks.upper)
        datatype_resize(type, type->lb, (ptrdiff_t)round_up((size_t)type->extent, type->alignment));
}

void datatype_destroy(struct datatype *type)
{
    for (size_t i = 0; i < type->part_count; i++)
        datatype_release(type->parts[i].type);
    for (size_t i = 0; i < type->contents.type_count; i++)
        datatype_release(type->contents.types[i]);
    if (type->object.id)
        registry_remove(KIND_DATATYPE, type->object.id);
    free(type->contents.integers.values);
    free(type->contents.addresses.values);
    free(type->contents.large_counts.values);
    free(type->contents.types);
    free(type->parts);
    free(type->object.name);
    free(type);
}

int64_t datatype_count_basics(const struct datatype *type, size_t bytes)
{
    if (!type->size)
        return bytes ? -1 : 0;

    size_t basics = bytes / type->size * type->basic_count;

    bytes %= type->size;
    for (size_t i = 0; bytes && i < type->part_count; i++) {
        const struct part *part = &type->parts[i];
        size_t here = smaller(bytes, part->blocks * part->length * part->type->size);
        int64_t found = datatype_count_basics(part->type, here);

        if (found < 0)
            return -1;
        basics += (size_t)found;
        bytes -= here;
    }
    return bytes ? -1 : (int64_t)basics;
}

size_t datatype_bytes_of_basics(const struct datatype *type, size_t basics)
{
    if (!type->basic_count)
        return 0;

    size_t bytes = basics / type->basic_count * type->size;

    basics %= type->basic_count;
    for (const struct part *part = type->parts; basics; part++) {
        size_t here = smaller(basics, part->blocks * part->length * part->type->basic_count);

        bytes += datatype_bytes_of_basics(part->type, here);
        basics -= here;
    }
    return bytes;
}
