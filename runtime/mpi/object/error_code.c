#include "runtime/mpi/object/error_code.h"

#include "runtime/mpi/core/call.h"
#include "runtime/mpi/core/process.h"

#include <stdarg.h>

enum {
    CLASS_MASK = 0x7f,
    TOOL_BIT = 0x80, /* set only in the standard ABI's codes of MPI_T */
    SERIAL_SHIFT = 8,
    SERIAL_LIMIT = 1 << 20,
    RECENT_COUNT = 64
};

static const char *const class_texts[ERROR_CLASS_COUNT] = {
    [NO_ERROR] = "no error",
#define ERROR_CLASS(name, text) [ERROR_##name] = (text),
#include "runtime/mpi/object/error_classes.def"
#undef ERROR_CLASS
};

/* The latest errors. An older code falls back on the text of its class. */
static struct recent {
    int code;
    const char *call;
    char text[ERROR_TEXT_SIZE];
} recent[RECENT_COUNT];
static int serial;

static struct added_code {
    int class; /* 0 once removed */
    char *text;
} *added;
static size_t added_count;
static size_t first_unused; /* no code before it is removed */

static const struct error_numbering *numbering;

void errors_number_by(const struct error_numbering *chosen)
{
    numbering = chosen;
}

int error_make(enum error_class class, const char *format, ...)
{
    serial = serial % SERIAL_LIMIT + 1;

    struct recent *error = &recent[serial % RECENT_COUNT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    error->call = NULL;

    /* No code may pass the ABI's last. Open MPI's leaves room for nothing but the class. */
    int room = numbering->last_code >> SERIAL_SHIFT;

    return error->code = (room ? serial % room + 1 : 0) << SERIAL_SHIFT | numbering->classes[class];
}

static struct recent *find_recent(int code)
{
    for (unsigned age = 0; code && age < RECENT_COUNT; age++) {
        struct recent *error = &recent[((unsigned)serial - age) % RECENT_COUNT];

        if (error->code == code)
            return error;
    }
    return NULL;
}

void error_blame(int code, const char *call)
{
    struct recent *error = find_recent(code);

    if (error && !error->call)
        error->call = call;
}

static struct added_code *find_added(int code)
{
    size_t index = (size_t)code - (size_t)numbering->last_code - 1;

    return index < added_count && added[index].class ? &added[index] : NULL;
}

int error_class_number(int code)
{
    const struct added_code *own = find_added(code);

    return own ? own->class : code & TOOL_BIT ? code : code & CLASS_MASK;
}

enum error_class error_class(int code)
{
    for (int class = 0; class < ERROR_CLASS_COUNT; class ++) {
        if (numbering->classes[class] == error_class_number(code))
            return class;
    }
    return ERROR_UNKNOWN;
}

void error_text(int code, char *text, size_t size)
{
    const struct added_code *own = find_added(code);
    const struct recent *error = find_recent(code);
    const char *kind = class_texts[error_class(code)];

    if (own)
        snprintf(text, size, "%s", own->text ? own->text : "");
    else if (error)
        snprintf(text, size, "%s on rank %d: %s: %s", error->call ? error->call : "A call",
                 job.rank < 0 ? 0 : job.rank, kind, error->text);
    else
        snprintf(text, size, "%s", kind);
}

int error_add(int class)
{
    while (first_unused < added_count && added[first_unused].class)
        first_unused++;
    if (first_unused == added_count)
        APPEND(added, added_count)->text = NULL;

    int code = numbering->last_code + 1 + (int)first_unused;

    added[first_unused].class = class < 0 ? code : class;
    return code;
}

bool error_set_text(int code, const char *text)
{
    struct added_code *own = find_added(code);

    if (!own || (!text && !own->text))
        return false;
    free(own->text);
    own->text = xstrdup(text);
    return true;
}

bool error_remove(int code, bool is_class)
{
    struct added_code *own = find_added(code);

    if (!own || own->text || (own->class == code) != is_class)
        return false;
    for (size_t i = 0; is_class && i < added_count; i++) {
        if (&added[i] != own && added[i].class == code)
            return false;
    }
    own->class = 0;
    first_unused = smaller(first_unused, (size_t)(own - added));
    return true;
}

int error_last_used(void)
{
    int code = numbering->last_code + (int)added_count;

    while (code > numbering->last_code && added[code - numbering->last_code - 1].class != code)
        code--;
    return code;
}
