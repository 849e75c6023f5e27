#include "runtime/mpi/io/representation.h"

static struct representation external32 = {"external32", .kind = REPRESENTATION_EXTERNAL32};
static struct representation internal = {"internal", .next = &external32};
static struct representation native = {"native", .next = &internal};
static struct representation *representations = &native;

static const struct representation *lookup(const char *name)
{
    const struct representation *each = representations;

    while (each && strcasecmp(each->name, name) != 0)
        each = each->next;
    return each;
}

int representation_find(const char *name, const struct representation **found)
{
    REQUIRE(name, ERROR_ARG, "datarep is NULL");
    *found = lookup(name);
    REQUIRE(*found, ERROR_UNSUPPORTED_DATAREP,
            "datarep \"%s\" is not native, internal, external32 or a registered name", name);
    return NO_ERROR;
}

int representation_register(const char *name, struct representation model)
{
    REQUIRE(!lookup(name), ERROR_DUP_DATAREP, "datarep is \"%s\"", name);

    struct representation *made = allocate(sizeof *made);

    *made = model;
    made->name = xstrdup(name);
    made->kind = REPRESENTATION_REGISTERED;
    made->next = representations;
    representations = made;
    return NO_ERROR;
}

/* Not positive if the program's function fails. */
static ptrdiff_t stored_size(const struct representation *representation,
                             const struct datatype *basic)
{
    return representation->measure ? representation->measure(representation, basic)
                                   : (ptrdiff_t)basic->external_size;
}

/* The standard calls a type portable if its displacements count items, not bytes. */
static bool counts_in_items(const struct datatype *type)
{
    switch (type->contents.combiner) {
    case COMBINER_HVECTOR:
    case COMBINER_HINDEXED:
    case COMBINER_HINDEXED_BLOCK:
    case COMBINER_STRUCT:
    case COMBINER_RESIZED:
        return false;
    default:
        return !type->predefined;
    }
}

static ptrdiff_t rescale(ptrdiff_t bytes, const struct datatype *from, const struct datatype *to)
{
    return from->extent ? bytes / from->extent * to->extent : bytes;
}

static struct datatype *layout_of(const struct representation *representation,
                                  struct datatype *type);

static struct datatype *layout_of_parts(const struct representation *representation,
                                        const struct datatype *type, struct part *parts)
{
    for (size_t i = 0; i < type->part_count; i++) {
        const struct part *old = &type->parts[i];
        bool repeats = i && old->type == old[-1].type;

        parts[i] = *old;
        parts[i].type =
            repeats ? datatype_keep(parts[i - 1].type) : layout_of(representation, old->type);
        if (!parts[i].type)
            return NULL;
        if (type->predefined) {
            parts[i].offset = i ? parts[0].type->extent : 0;
        } else if (counts_in_items(type)) {
            parts[i].offset = rescale(old->offset, old->type, parts[i].type);
            parts[i].stride = rescale(old->stride, old->type, parts[i].type);
        }
    }

    size_t bytes = type->part_count * sizeof *parts;
    struct datatype *layout = datatype_new(memcpy(allocate(bytes), parts, bytes), type->part_count);

    if (type->contents.combiner == COMBINER_RESIZED)
        datatype_resize(layout, type->lb, type->extent);
    else if (counts_in_items(type))
        datatype_resize(layout, rescale(type->lb, type->parts->type, parts->type),
                        rescale(type->extent, type->parts->type, parts->type));
    layout->marks = type->marks;
    return layout;
}

/* NULL if a size is unknown. */
static struct datatype *layout_of(const struct representation *representation,
                                  struct datatype *type)
{
    if (representation->kind == REPRESENTATION_NATIVE || !type->size)
        return datatype_keep(type);
    if (!type->part_count) {
        ptrdiff_t size = stored_size(representation, type);
        struct part bytes = {
            .blocks = 1, .length = (size_t)size, .type = &predefined_types[TYPE_BYTE]};

        return size > 0 ? datatype_of_part(bytes) : NULL;
    }

    AUTO_FREE struct part *parts = xcalloc(type->part_count, sizeof *parts);
    struct datatype *layout = layout_of_parts(representation, type, parts);

    for (size_t i = 0; i < type->part_count && parts[i].type; i++)
        datatype_release(parts[i].type);
    return layout;
}

int representation_layout(const struct representation *representation, struct datatype *type,
                          struct datatype **layout)
{
    *layout = layout_of(representation, type);
    REQUIRE(*layout, ERROR_CONVERSION, "the extent function of datarep \"%s\" gave no size",
            representation->name);
    return NO_ERROR;
}

bool representation_converts(const struct representation *representation, bool writes)
{
    return representation->kind == REPRESENTATION_EXTERNAL32 ||
           (writes ? representation->write : representation->read);
}

int representation_encode(const struct representation *representation, struct items items,
                          void *stored)
{
    if (representation->write)
        return representation->convert(representation, representation->write, items,
                                       items.count * items.type->basic_count, stored);
    external_pack(items.base, items.count, items.type, stored);
    return NO_ERROR;
}

struct decoding {
    const struct representation *representation;
    char *base, *stored;
    size_t left;   /* stored bytes */
    size_t values; /* so far */
};

static void decode_run(void *context, const struct run *run)
{
    struct decoding *decoding = context;
    size_t size = larger(1, (size_t)stored_size(decoding->representation, run->type));
    size_t each = run->bytes / run->type->size;

    for (size_t i = 0; i < run->count && decoding->left; i++) {
        size_t values = smaller(each, decoding->left / size);

        if (!decoding->representation->read)
            external_unpack(displace(decoding->base, run->offset + (ptrdiff_t)i * run->stride),
                            values, run->type, decoding->stored);
        decoding->stored += values * size;
        decoding->left = values < each ? 0 : decoding->left - values * size;
        decoding->values += values;
    }
}

int representation_decode(const struct representation *representation, struct items items,
                          void *stored, size_t bytes, size_t *decoded)
{
    struct decoding decoding = {representation, items.base, stored, bytes, 0};

    datatype_walk(items.type, 0, items.count * items.type->size, WALK_BASICS, decode_run,
                  &decoding);
    *decoded = datatype_bytes_of_basics(items.type, decoding.values);
    if (representation->read && decoding.values)
        return representation->convert(representation, representation->read, items, decoding.values,
                                       stored);
    return NO_ERROR;
}
