#include "agent/judgement/explain/fault_line.h"

#include "agent/shared/base/text.h"

#include <ctype.h>
#include <errno.h>

enum {
    FEWEST_LETTERS = 11, /* fewer make a banner, such as "PETSC ERROR: -----" */
    LONGEST_NAME = 40,
    LAST_LINES = 3,
    FEWEST_WORDS = 4, /* fewer make an entry of a table, such as "cache: not used" */
};

struct word {
    const char *start;
    size_t length;
    const char *rest;   /* what follows it, after any spaces */
    const char *before; /* where the word before it starts; NULL for the first */
};

static bool in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '\'';
}

/* Returns what follows the first of the phrases, all in lower case, that starts the text. */
static const char *after_any(const char *text, const char *const *phrases)
{
    for (int first = tolower((unsigned char)*text); *phrases; phrases++) {
        if (**phrases == first && strncasecmp(text, *phrases, strlen(*phrases)) == 0 &&
            !in_word(text[strlen(*phrases)]))
            return text + strlen(*phrases);
    }
    return NULL;
}

#define AFTER_ANY(text, ...) after_any((text), (const char *const[]){__VA_ARGS__, NULL})
#define STARTS_ANY(word, ...) (AFTER_ANY((word)->start, __VA_ARGS__) != NULL)
#define FOLLOWS_ANY(word, ...) ((word)->before && AFTER_ANY((word)->before, __VA_ARGS__))

static bool ends_with(const struct word *word, const char *end)
{
    size_t length = strlen(end);

    return word->length > length && memcmp(word->start + word->length - length, end, length) == 0;
}

/* As in "error: 1e-12" or "failed = 0", but not "error: 2 files are missing". */
static bool has_value(const struct word *word)
{
    const char *value = word->rest + strspn(word->rest, ":= \t");
    char *end;

    if (!isdigit((unsigned char)value[*value == '-']))
        return false;
    strtod(value, &end);
    return *word->rest == '=' || strcspn(value, ".eE") < (size_t)(end - value) ||
           (*value == '0' && end == value + 1) || (*word->rest == ':' && !end[strspn(end, " ")]);
}

/* Ruby ends the line with the exception's class, as in "no mesh (ArgumentError)". */
static bool closes_line(const struct word *word)
{
    return *word->rest == ')' && !word->rest[1 + strspn(word->rest + 1, " \t")];
}

/* As in "KeyError: 3", "virError(Code=1", "(Libvirt::Error)" or "MemoryError" alone. */
static bool is_raised(const struct word *word)
{
    bool scoped = word->before && word->start[-1] == ':' && word->start[-2] == ':';

    if (scoped && *word->rest == ')' && FOLLOWS_ANY(word, "errno"))
        return true;
    if (!ends_with(word, "Error") && !ends_with(word, "Exception") &&
        !(scoped && STARTS_ANY(word, "error", "exception")))
        return false;
    return *word->rest == ':' || closes_line(word) || (scoped && *word->rest == ')') ||
           (!word->before && !*word->rest) || text_starts_with(word->rest, "(Code=") ||
           text_starts_with(word->rest, "(\"") || text_starts_with(word->rest, "('");
}

/* What a word holds as a key of JSON, which may itself be quoted; NULL if it is no key. */
static const char *field_value(const struct word *word)
{
    const char *colon = word->rest + strspn(word->rest, "\\\"");

    return colon > word->rest && *colon == ':' ? colon + strspn(colon, ": \\") : NULL;
}

static bool holds_nothing(const char *value)
{
    value += strspn(value, "\"\\[{ ");
    if (isdigit((unsigned char)*value))
        return strtod(value, NULL) < 1;
    return strchr(",]}", *value) || AFTER_ANY(value, "null", "false", "none", "ok", "success");
}

/* As in level=error or "error": "no disk". */
static bool is_error_field(const struct word *word)
{
    const char *value = field_value(word);

    if (value)
        return STARTS_ANY(word, "error", "errors", "exception", "error_message", "errormessage") &&
               !holds_nothing(value) && !isdigit((unsigned char)*value);
    return FOLLOWS_ANY(word, "level", "lvl", "levelname", "severity", "status") &&
           (word->start[-1] == '"' || word->start[-1] == '=') &&
           STARTS_ANY(word, "error", "fatal", "panic", "critical");
}

/* As in "error solving the system", but not "error checking is on". */
static bool names_failed_act(const struct word *word)
{
    size_t length = 0;

    while (islower((unsigned char)word->rest[length]))
        length++;
    return STARTS_ANY(word, "error") &&
           ends_with(&(struct word){.start = word->rest, .length = length}, "ing") &&
           (!word->before || !isalpha((unsigned char)word->start[-2])) &&
           !AFTER_ANY(word->rest, "checking", "handling", "reporting", "logging", "scaling",
                      "tracking", "correcting", "using", "string");
}

/* QEMU starts with its own name only its errors, and what it marks as something less. */
static bool is_qemu_error(const struct word *word)
{
    if (!STARTS_ANY(word, "qemu-system", "qemu-kvm", "qemu-img"))
        return false;
    const char *end = word->start + strcspn(word->start, ": ");

    return text_starts_with(end, ": ") && !strstr(end, "warning:") && !strstr(end, "info:") &&
           !strstr(end, "terminating on signal") && strchr(end + 2, ' ') &&
           !isdigit((unsigned char)end[2]) && end[2] != '/';
}

static bool is_label(const struct word *word)
{
    if (strncmp(word->rest, "::", 2) == 0) /* a C++ name in a backtrace */
        return false;
    if (is_raised(word) || is_error_field(word) || names_failed_act(word) || is_qemu_error(word))
        return true;
    if (STARTS_ANY(word, "fatal error", "error in", "error while", "error when", "error on",
                   "error occurred", "error opening", "error reading", "error writing",
                   "error starting", "error creating", "error detected", "error calling",
                   "error executing", "error from", "error loading", "error during", "panicked at",
                   "assertion", "nccl warn", "orte_error_log", "prte_error_log",
                   "what():", "exception in thread", "uncaught exception", "unhandled exception",
                   "forrtl: severe", "forrtl: error"))
        return true;
    if (STARTS_ANY(word, "critical", "erro", "fata"))
        return isupper((unsigned char)word->start[1]) && *word->rest && strchr(":[]", *word->rest);
    return STARTS_ANY(word, "error", "fatal", "panic", "exception", "severe") &&
           ((*word->rest && strchr(":]!", *word->rest)) || isupper((unsigned char)word->start[1]));
}

static bool is_complaint(const struct word *word)
{
    return STARTS_ANY(word, "failed", "failure", "cannot", "can't", "could not", "couldn't",
                      "unable to", "denied", "refused", "not found", "no such", "timed out",
                      "aborting", "not supported", "unsupported", "does not support",
                      "not installed", "does not exist", "incompatible", "invalid",
                      "input/output error", "must be specified", "not available", "unrecognized",
                      "unexpectedly", "too many", "not enough", "not permitted", "not allowed",
                      "mismatch", "is missing", "insufficient", "illegal", "corrupt", "corrupted",
                      "unreachable", "fail to", "fails to", "can not", "is ambiguous",
                      "not a valid", "is not valid", "not recognized", "not recognised",
                      "not implemented") ||
           (STARTS_ANY(word, "fatal") && !FOLLOWS_ANY(word, "non", "not", "are", "is")) ||
           (STARTS_ANY(word, "fail") && isupper((unsigned char)word->start[1]));
}

/* As in "socket error". The first word tells it from a solver's "relative error". */
static bool names_failed_step(const struct word *word)
{
    return strcasecmp(word->rest, "error") == 0 &&
           STARTS_ANY(word, "region", "memory", "alloc", "malloc", "allocation", "socket", "bind",
                      "connect", "connection", "send", "recv", "receive", "read", "write", "open",
                      "init", "system", "internal", "unknown", "syntax", "runtime", "verbs");
}

/* As in "exit code 3", "errno=13" or make's "] Error 2". */
static bool gives_bad_status(const struct word *word)
{
    const char *status = AFTER_ANY(word->start, "exit code", "exit status", "exitcode", "exit_code",
                                   "exited with code", "exited with status", "exited with",
                                   "return code", "returncode", "error code", "errno");
    char *end;

    if (word->before && word->start[-2] == ']' && STARTS_ANY(word, "error"))
        status = word->rest;
    return status && strtol(status + strspn(status, " :=(\""), &end, 10) != 0 &&
           !(*end == '.' && isdigit((unsigned char)end[1]));
}

/* How a program ended, which shows a failure even if nothing says why. */
static bool is_ending(const struct word *word)
{
    return STARTS_ANY(word, "abort", "aborted", "crashed", "died", "core dumped", "non-zero exit",
                      "giving up", "killed by", "was killed", "terminated abnormally",
                      "terminated by") ||
           gives_bad_status(word) || (STARTS_ANY(word, "killed", "terminated") && !*word->rest);
}

/* As in "failed: 0". Any other whole number counts failures, or is the code of one. */
static bool counts_nothing(const struct word *word)
{
    if (field_value(word))
        return holds_nothing(field_value(word));
    return has_value(word) &&
           (*word->rest == '=' || strtod(word->rest + strspn(word->rest, ": \t"), NULL) < 1);
}

/* A backtrace starts, or a program says how it should have been called. */
static bool is_sign(const struct word *word)
{
    return STARTS_ANY(word, "traceback (most recent call last", "stack backtrace",
                      "backtrace for this error") ||
           (!word->before && STARTS_ANY(word, "usage") && *word->rest == ':' &&
            strpbrk(word->rest, "[<"));
}

static bool is_remark(const struct word *word)
{
    return STARTS_ANY(word, "warning", "warn", "info", "debug", "debu", "note", "notice") ||
           ends_with(word, "Warning");
}

/* What a program says in passing, and the source lines that a traceback quotes. */
static bool is_aside(const struct word *word)
{
    return is_remark(word) || STARTS_ANY(word, "raise", "except", "no error", "without error",
                                         "no failure", "vulnerability");
}

/* As in "12 passed, 0 failed", but not "rank 0 failed" or "0000:03:00.0 failed". */
static bool tallies_no_failure(const struct word *word, const struct word *previous)
{
    if (!STARTS_ANY(word, "0 failed"))
        return false;
    if (!previous->length)
        return true;
    if (previous->rest == word->start)
        return !STARTS_ANY(previous, "rank", "task", "process", "node", "device", "gpu", "port",
                           "thread", "worker");
    return word->start[-1] != '.';
}

/* Moves on to the next word. Returns false at the end of the text. */
static bool next_word(struct word *word)
{
    word->before = word->length ? word->start : NULL;
    word->start += word->length;
    while (*word->start && !in_word(*word->start))
        word->start++;
    for (word->length = 0; in_word(word->start[word->length]);)
        word->length++;
    word->rest = word->start + word->length + strspn(word->start + word->length, " \t");
    return word->length > 0;
}

bool said_in_passing(const struct line *line, size_t end)
{
    bool passing = false;

    for (struct word word = {.start = line->text + line->body};
         next_word(&word) && word.start < line->text + end;) {
        if (is_remark(&word))
            passing = true;
        else if (passing && is_label(&word))
            passing = false;
    }
    return passing;
}

/* As in "warning: ERROR no disk", where a wrapper passes on another program's line. */
static bool relays_error(struct word remark)
{
    return next_word(&remark) && is_label(&remark) && !has_value(&remark);
}

/* The fields of a record come in any order, so its "info" does not cover its "error". */
static bool has_error_field(struct word word)
{
    while (next_word(&word)) {
        if (is_error_field(&word))
            return true;
    }
    return false;
}

bool has_error_stamp(const struct line *line)
{
    const char *text = line->text + line->body;

    return (*text == 'E' || *text == 'F') && strspn(text + 1, "0123456789") == 4 &&
           text[5] == ' ' && isdigit((unsigned char)text[6]) &&
           strspn(text + 6, "0123456789:") == 8;
}

bool is_lone_label(const struct line *line)
{
    struct word word = {.start = line->text + line->body};

    return next_word(&word) && is_label(&word) && !next_word(&word);
}

/* As in "-fallow-argument-mismatch", where a banner says how a program was built. */
static bool in_option(const struct line *line, const struct word *word)
{
    const char *start = word->start;

    while (start > line->text && (start[-1] == '-' || isalnum((unsigned char)start[-1])))
        start--;
    return *start == '-' && word->start[-1] == '-' && islower((unsigned char)*word->start);
}

enum wording wording_of(const struct line *line, bool under_label)
{
    enum wording wording = has_error_stamp(line) ? WORDING_COMPLAINT : WORDING_PLAIN;
    struct word previous = {0};
    size_t letters = 0;

    if (strstr(line->text, "severity=Corrected"))
        return WORDING_PLAIN;
    for (struct word word = {.start = line->text + line->body}; next_word(&word); previous = word) {
        for (size_t i = 0; i < word.length; i++)
            letters += isalpha((unsigned char)word.start[i]) != 0;
        if (wording == WORDING_LABELLED)
            continue;
        if (wording == WORDING_PLAIN && (is_aside(&word) || tallies_no_failure(&word, &previous)))
            return is_remark(&word) && (relays_error(word) || has_error_field(word))
                       ? WORDING_COMPLAINT
                       : WORDING_PLAIN;
        if (wording == WORDING_PLAIN && is_sign(&word))
            return WORDING_SIGN;
        if (under_label || (is_label(&word) && !has_value(&word)))
            wording = WORDING_LABELLED;
        else if ((is_complaint(&word) || names_failed_step(&word) || is_ending(&word)) &&
                 !counts_nothing(&word) && !in_option(line, &word))
            wording = WORDING_COMPLAINT;
    }
    if (wording != WORDING_LABELLED || letters >= FEWEST_LETTERS)
        return wording;
    return under_label || !previous.before ? WORDING_PLAIN : WORDING_SIGN;
}

/* By custom, a program starts a message with its own name and a colon. */
static size_t name_length(const char *text)
{
    size_t length = strcspn(text, ": ");

    return text[length] == ':' && length <= LONGEST_NAME && text[length + 1] == ' ' &&
                   (isalpha((unsigned char)*text) || *text == '.' || *text == '/')
               ? length
               : 0;
}

/* As perror ends a line. */
static bool ends_in_errno(const char *text)
{
    const char *colon = strrchr(text, ':');

    for (int number = 1; colon && colon[1] == ' ' && number <= EHWPOISON; number++) {
        if (text_starts_with(colon + 2, strerror(number)))
            return true;
    }
    return false;
}

static bool denies(const struct word *word)
{
    return STARTS_ANY(word, "must", "does not", "doesn't", "did not", "didn't", "is not", "isn't",
                      "are not", "was not", "were not", "has no", "there is no", "there are no",
                      "is required", "are required", "requires", "exceeds", "out of range",
                      "too large", "too small", "too long", "too few", "already exists",
                      "already in use", "already running", "no usable", "no valid", "no suitable",
                      "no matching", "missing", "timeout waiting", "lost connection", "instead of",
                      "needed to", "ret=");
}

/* Too slight for a fault, unless a program has put its name to it. */
static bool objects(const struct word *word)
{
    return STARTS_ANY(word, "no", "not", "unknown", "bad", "wrong", "expected", "unexpected");
}

static bool has_fraction(const char *text)
{
    while ((text = strchr(text, '.')) && !isdigit((unsigned char)text[1]))
        text++;
    return text != NULL;
}

/* "Error" by itself, on a line that does not seem to be about a solver's accuracy. */
static bool speaks_of_error(const struct word *word)
{
    return STARTS_ANY(word, "error") && !field_value(word) && !has_value(word) &&
           !has_fraction(word->rest) &&
           !FOLLOWS_ANY(word, "relative", "absolute", "max", "maximum", "mean", "rms", "standard",
                        "l1", "l2", "linf", "residual", "estimated", "the") &&
           !AFTER_ANY(word->rest, "checking", "handling", "norm", "estimate", "tolerance", "is",
                      "of");
}

static bool reports_success(const struct line *line)
{
    for (struct word word = {.start = line->text + line->body}; next_word(&word);) {
        if (STARTS_ANY(&word, "not", "no"))
            return STARTS_ANY(&word, "no error", "no errors", "no failures", "no problems");
        if (STARTS_ANY(&word, "done", "complete", "completed", "finished", "success", "successful",
                       "successfully", "passed", "ok", "converged", "total wall", "total time",
                       "total run", "elapsed", "normal", "normally", "reminds"))
            return true;
    }
    return false;
}

static bool gives_a_reason(const struct line *line)
{
    const char *text = line->text + line->body;
    bool named = !isupper((unsigned char)*text) && name_length(text), negative = false;
    size_t count = 0;

    for (struct word word = {.start = text}; next_word(&word); count++) {
        if (is_aside(&word))
            return false;
        negative |= denies(&word) || speaks_of_error(&word) || (named && objects(&word));
    }
    return (negative && count >= FEWEST_WORDS) || ends_in_errno(text);
}

const struct line *last_words(const struct lines *lines)
{
    for (size_t back = 1; back <= LAST_LINES && back <= lines->given; back++) {
        const struct line *line = lines_get(lines, lines->given - back);

        if (reports_success(line))
            return NULL;
        if (gives_a_reason(line))
            return line;
    }
    return NULL;
}

/* Tried in order, so a library comes before the launcher that relays its lines. */
static const struct {
    const char *mark, *writer;
} writers[] = {
    {"UCX ", "UCX"},
    {"NCCL ", "NCCL"},
    {"libfabric:", "libfabric"},
    {"PSM", "PSM"},
    {"libibverbs:", "libibverbs"},
    {"PMIX ", "PMIx"},
    {"ADIO", "ROMIO"},
    {"HDF5", "HDF5"},
    {"PETSC ", "PETSc"},
    {"MPI startup()", "Intel MPI"},
    {"MPICH ERROR", "Cray MPICH"},
    {"MPID", "MPICH, or an MPI made from it"},
    {"MPIR_", "MPICH, or an MPI made from it"},
    {"[mpiexec@", "Hydra, the launcher"},
    {"[proxy:", "Hydra, the launcher"},
    {"ORTE", "Open MPI"},
    {"PRTE", "Open MPI"},
    {"OPAL", "Open MPI"},
    {"Open MPI", "Open MPI"},
    {"orte_", "Open MPI"},
    {"opal_", "Open MPI"},
    {"ompi_", "Open MPI"},
    {"mca_", "Open MPI"},
    {"slurm", "Slurm"},
    {"srun:", "Slurm"},
    {"sbatch:", "Slurm"},
    {"forrtl:", "the Fortran runtime"},
    {"qemu-", "QEMU"},
    {"libvirt", "libvirt"},
    {"internal error:", "libvirt"},
    {"kernel:", "the kernel"},
};

static char *leading_name(const char *text)
{
    size_t length = name_length(text);
    struct word word = {.start = text, .length = length, .rest = text + length};

    if (!length)
        return NULL;
    if (ends_with(&word, "Error"))
        return xstrdup("Python");
    return is_label(&word) || is_complaint(&word) ? NULL : text_format("%.*s", (int)length, text);
}

static const char *known_writer(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        if (strstr(text, writers[i].mark))
            return writers[i].writer;
    }
    return NULL;
}

bool has_known_writer(const char *text)
{
    return known_writer(text) != NULL;
}

char *writer_of(const char *text)
{
    char *name = known_writer(text) ? xstrdup(known_writer(text)) : leading_name(text);

    return name ? name : xstrdup("a program that does not name itself");
}
