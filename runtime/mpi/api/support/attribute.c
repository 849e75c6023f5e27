#include "runtime/mpi/api/support/attribute.h"

#include "runtime/mpi/api/support/predefined_attributes.h"

#include <search.h>
#include <sys/queue.h>

struct keyval {
    int key;
    int references;
    bool freed; /* by the program; its attributes keep it alive */
    enum object_kind kind;
    MPI_Copy_function *on_copy;
    MPI_Delete_function *on_delete;
    copy_proxy *copy_through;
    delete_proxy *delete_through;
    void *state;
};

struct attribute {
    TAILQ_ENTRY(attribute) link;
    struct keyval *keyval;
    enum attribute_form form;
    void *value;
    int integer; /* the value, for C to point at */
};

struct attributes {
    TAILQ_HEAD(, attribute) list; /* the newest first */
    void *tree;                   /* of the same, by keyval */
};

static any_handle key_handle(int key)
{
    return handle_fromint(KIND_KEYVAL, key);
}

/* The standard ABI's MPI_DUP_FN is no function. */
static bool is_copy_marker(MPI_Copy_function *function)
{
    return (uintptr_t)function == 1;
}

int keyval_create(enum object_kind kind, MPI_Copy_function *on_copy, MPI_Delete_function *on_delete,
                  void *state, int *key)
{
    NEED(key);

    struct keyval *keyval = allocate(sizeof *keyval);

    *key = handle_toint(handle_of(KIND_KEYVAL, registry_add(KIND_KEYVAL, keyval)));
    *keyval = (struct keyval){.key = *key,
                              .references = 1,
                              .kind = kind,
                              .on_copy = is_copy_marker(on_copy) ? copy_value : on_copy,
                              .on_delete = on_delete,
                              .state = state};
    return MPI_SUCCESS;
}

static int keyval_find(enum object_kind kind, int key, struct keyval **keyval)
{
    *keyval = handle_find(KIND_KEYVAL, key_handle(key));
    REQUIRE(*keyval, ERROR_KEYVAL, "keyval (%#x) is predefined, freed or not a key", key);
    REQUIRE((*keyval)->kind == kind, ERROR_KEYVAL, "keyval was made for another kind of object");
    return MPI_SUCCESS;
}

static void keyval_release(struct keyval *keyval)
{
    if (--keyval->references == 0) {
        registry_remove(KIND_KEYVAL, handle_id(KIND_KEYVAL, key_handle(keyval->key)));
        free(keyval);
    }
}

int keyval_free(enum object_kind kind, int *key)
{
    struct keyval *keyval;

    NEED(key);
    TRY(keyval_find(kind, *key, &keyval));
    if (!keyval->freed) {
        keyval->freed = true;
        keyval_release(keyval);
    }
    *key = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

void keyval_set_proxies(int key, copy_proxy *on_copy, delete_proxy *on_delete)
{
    struct keyval *keyval = handle_find(KIND_KEYVAL, key_handle(key));

    if (keyval) {
        keyval->copy_through = on_copy;
        keyval->delete_through = on_delete;
    }
}

static int compare_keyvals(const void *left, const void *right)
{
    int one = ((const struct attribute *)left)->keyval->key,
        other = ((const struct attribute *)right)->keyval->key;

    return (one > other) - (one < other);
}

static struct attribute *find(const struct object *object, struct keyval *keyval)
{
    struct attribute **found = object->attributes
                                   ? tfind(&(struct attribute){.keyval = keyval},
                                           &object->attributes->tree, compare_keyvals)
                                   : NULL;

    return found ? *found : NULL;
}

static struct attribute *newest_of(const struct object *object)
{
    return object->attributes ? TAILQ_FIRST(&object->attributes->list) : NULL;
}

static void store(struct attribute *attribute, void *value, enum attribute_form form)
{
    attribute->value = value;
    attribute->form = form;
    attribute->integer = (int)(intptr_t)value;
}

static void insert(struct object *object, struct keyval *keyval, void *value,
                   enum attribute_form form, bool as_oldest)
{
    struct attribute *attribute = allocate(sizeof *attribute);

    if (!object->attributes) {
        object->attributes = xcalloc(1, sizeof *object->attributes);
        TAILQ_INIT(&object->attributes->list);
    }
    attribute->keyval = keyval;
    store(attribute, value, form);
    keyval->references++;
    tsearch(attribute, &object->attributes->tree, compare_keyvals);
    if (as_oldest)
        TAILQ_INSERT_TAIL(&object->attributes->list, attribute, link);
    else
        TAILQ_INSERT_HEAD(&object->attributes->list, attribute, link);
}

static void discard(struct object *object, struct attribute *attribute)
{
    tdelete(attribute, &object->attributes->tree, compare_keyvals);
    TAILQ_REMOVE(&object->attributes->list, attribute, link);
    attribute->keyval->references--;
    free(attribute);
    if (!object->attributes->tree)
        free(TAKE(object->attributes));
}

/* C sees an integer that Fortran stored through a pointer to it. */
static void *seen_from_c(struct attribute *attribute)
{
    if (attribute->form == FORM_POINTER)
        return attribute->value;
    return attribute->form == FORM_INTEGER ? (void *)&attribute->integer : &attribute->value;
}

static int call_delete(struct object *object, struct attribute *attribute)
{
    const struct keyval *keyval = attribute->keyval;
    int code = MPI_SUCCESS;

    if (keyval->on_delete && keyval->delete_through)
        code = keyval->delete_through(keyval->on_delete, object_handle(object), keyval->key,
                                      attribute->form, attribute->value, keyval->state);
    else if (keyval->on_delete)
        code = keyval->on_delete(object_handle(object), keyval->key, seen_from_c(attribute),
                                 keyval->state);
    return code ? error_raise(code) : MPI_SUCCESS;
}

int attribute_set(struct object *object, int key, void *value, enum attribute_form form)
{
    struct keyval *keyval;

    TRY(keyval_find(object->kind, key, &keyval));
    if (find(object, keyval))
        TRY(call_delete(object, find(object, keyval)));
    /* The callback may have changed the list. */
    if (find(object, keyval))
        store(find(object, keyval), value, form);
    else
        insert(object, keyval, value, form, false);
    return MPI_SUCCESS;
}

int attribute_get(struct object *object, int key, void *value, int *flag, enum attribute_form form)
{
    struct keyval *keyval;

    NEED(value);
    NEED(flag);
    if (predefined_attribute_get(object, key, value, flag, form))
        return MPI_SUCCESS;
    TRY(keyval_find(object->kind, key, &keyval));

    struct attribute *attribute = find(object, keyval);

    *flag = attribute != NULL;
    if (attribute)
        *(void **)value = form == FORM_POINTER ? seen_from_c(attribute) : attribute->value;
    return MPI_SUCCESS;
}

static int delete_one(struct object *object, struct keyval *keyval)
{
    if (!find(object, keyval))
        return MPI_SUCCESS;
    keyval->references++;

    int error = call_delete(object, find(object, keyval));
    struct attribute *attribute = find(object, keyval);

    if (!error && attribute)
        discard(object, attribute);
    keyval_release(keyval);
    return error;
}

int attribute_delete(struct object *object, int key)
{
    struct keyval *keyval;

    TRY(keyval_find(object->kind, key, &keyval));
    return delete_one(object, keyval);
}

int attributes_delete(struct object *object)
{
    while (object->attributes)
        TRY(delete_one(object, newest_of(object)->keyval));
    return MPI_SUCCESS;
}

int attributes_copy(const struct object *from, struct object *to)
{
    for (struct attribute *attribute = newest_of(from); attribute;
         attribute = TAILQ_NEXT(attribute, link)) {
        struct keyval *keyval = attribute->keyval;
        void *copy = NULL;
        int code = MPI_SUCCESS, wanted = 0;

        if (keyval->on_copy && keyval->copy_through)
            code = keyval->copy_through(keyval->on_copy, object_handle(from), keyval->key,
                                        keyval->state, attribute->form, attribute->value, &copy,
                                        &wanted);
        else if (keyval->on_copy)
            code = keyval->on_copy(object_handle(from), keyval->key, keyval->state,
                                   seen_from_c(attribute), &copy, &wanted);
        if (code)
            return error_raise(code);
        if (wanted)
            insert(to, keyval, copy, keyval->copy_through ? attribute->form : FORM_POINTER, true);
    }
    return MPI_SUCCESS;
}
