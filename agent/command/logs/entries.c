#include "agent/command/logs/entries.h"

#include "agent/shared/base/text.h"

#include <fnmatch.h>
#include <limits.h>
#include <syslog.h>
#include <time.h>

enum {
    MILLION = 1000000
};

#define RECORD struct log_entry
RECORD_TYPE(log_entry_type, FIELD(TEXT, time), FIELD(TEXT, boot), FIELD(TEXT, program),
            FIELD(COUNT, pid), FIELD(TEXT, unit), FIELD(COUNT, priority), FIELD(TEXT, message));
#undef RECORD

/* journalctl gives even numbers as texts. */
struct printed_entry {
    char *cursor, *realtime, *monotonic, *boot, *message, *priority, *identifier, *command, *pid;
    char *unit, *subject_unit;
};
DECLARE_RECORD(printed_entry);

#define RECORD struct printed_entry
RECORD_TYPE(printed_entry_type, FIELD(TEXT, cursor, .key = "__CURSOR"),
            FIELD(TEXT, realtime, .key = "__REALTIME_TIMESTAMP"),
            FIELD(TEXT, monotonic, .key = "__MONOTONIC_TIMESTAMP"),
            FIELD(TEXT, boot, .key = "_BOOT_ID"), FIELD(TEXT, message, .key = "MESSAGE"),
            FIELD(TEXT, priority, .key = "PRIORITY"),
            FIELD(TEXT, identifier, .key = "SYSLOG_IDENTIFIER"),
            FIELD(TEXT, command, .key = "_COMM"), FIELD(TEXT, pid, .key = "_PID"),
            FIELD(TEXT, unit, .key = "_SYSTEMD_UNIT"), FIELD(TEXT, subject_unit, .key = "UNIT"));
#undef RECORD

void log_clear(struct log *log)
{
    for (size_t i = 0; i < log->count; i++)
        log_entry_clear(&log->entries[i]);
    free(log->entries);
    free(log->cursor);
    map_clear(&log->seen);
    *log = (struct log){0};
}

/* A value that is not plain text comes as an array of its bytes, and a field that an entry has
 * several times as an array of its values. */
static json_t *as_one_text(json_t *array)
{
    json_t *first = json_array_get(array, 0);

    if (json_is_string(first))
        return json_incref(first);
    array = json_is_array(first) ? first : array;
    AUTO_FREE char *bytes = xcalloc(json_array_size(array) + 1, 1);

    for (size_t i = 0; i < json_array_size(array); i++) {
        char byte = (char)json_integer_value(json_array_get(array, i));

        bytes[i] = (char)(byte ? byte : ' ');
    }
    return json_text(bytes);
}

static struct printed_entry parse(const char *line)
{
    AUTO_JSON json_t *object = json_loads(line, 0, NULL);
    struct printed_entry printed = {0};

    for (void *place = json_object_iter(object); place;
         place = json_object_iter_next(object, place)) {
        if (json_is_array(json_object_iter_value(place)))
            json_object_iter_set_new(object, place, as_one_text(json_object_iter_value(place)));
    }
    if (json_is_object(object))
        record_from_json(&printed_entry_type, &printed, object);
    return printed;
}

static uint64_t number_or(const char *text, uint64_t limit, uint64_t otherwise)
{
    uint64_t number;

    return text && text_to_number(text, 10, limit, &number) ? number : otherwise;
}

static bool is_unit(const char *unit, const char *pattern)
{
    AUTO_FREE char *service = text_format("%s.service", pattern);

    return unit && (fnmatch(pattern, unit, 0) == 0 || fnmatch(service, unit, 0) == 0);
}

static char *universal_time(uint64_t microseconds)
{
    time_t seconds = (time_t)(microseconds / MILLION);
    char text[40] = "";

    strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &(struct tm){0}));
    return text_format("%s.%06uZ", text, (unsigned)(microseconds % MILLION));
}

static void add_line(struct log *log, const char *line)
{
    AUTO_RECORD(printed_entry) printed = parse(line);
    uint64_t microseconds = number_or(printed.realtime, INT64_MAX, 0);
    uint64_t since_boot = number_or(printed.monotonic, INT64_MAX, 0);

    if (!microseconds || !printed.boot || !printed.message)
        return;
    free(log->cursor);
    log->cursor = TAKE(printed.cursor);
    /* An entry's cursor changes when the journal goes from memory to the disk. */
    AUTO_FREE char *key =
        text_format("%s %ju %.200s", printed.boot, (uintmax_t)since_boot, printed.message);

    if (map_put(&log->seen, key)->number++ || (log->unit && !is_unit(printed.unit, log->unit) &&
                                               !is_unit(printed.subject_unit, log->unit)))
        return;
    size_t arrival = log->count;

    *APPEND(log->entries, log->count) = (struct log_entry){
        .time = universal_time(microseconds),
        .boot = TAKE(printed.boot),
        .program = printed.identifier ? TAKE(printed.identifier) : TAKE(printed.command),
        .unit = TAKE(printed.unit),
        .message = TAKE(printed.message),
        .pid = (unsigned)number_or(printed.pid, UINT_MAX, 0),
        .priority = (unsigned)number_or(printed.priority, LOG_DEBUG, LOG_INFO),
        .microseconds = microseconds,
        .since_boot = since_boot,
        .arrival = arrival,
    };
}

void log_add_lines(struct log *log, char *text, bool newest_first)
{
    while (text && !newest_first)
        add_line(log, strsep(&text, "\n"));
    if (!text)
        return;
    /* strrchr would read all of the text again for each line. */
    for (char *end = text + strlen(text); (end = memrchr(text, '\n', (size_t)(end - text)));
         *end = '\0')
        add_line(log, end + 1);
    add_line(log, text);
}

#define ORDER(member) ((left->member > right->member) - (left->member < right->member))

static int compare(const void *first, const void *second)
{
    const struct log_entry *left = first, *right = second;

    if (!text_equal(left->boot, right->boot))
        return ORDER(boot_began) ? ORDER(boot_began) : strcmp(left->boot, right->boot);
    return ORDER(since_boot) ? ORDER(since_boot) : ORDER(arrival);
}

void log_settle(struct log *log, size_t most)
{
    AUTO_MAP struct map boots = {0};
    size_t extra = log->count > most ? log->count - most : 0;

    if (!log->count)
        return;
    for (const struct log_entry *entry = log->entries; entry < log->entries + log->count; entry++) {
        uint64_t *began = &map_put(&boots, entry->boot)->number;

        *began = *began && *began < entry->microseconds ? *began : entry->microseconds;
    }
    for (size_t i = 0; i < log->count; i++)
        log->entries[i].boot_began = map_find(&boots, log->entries[i].boot)->number;
    qsort(log->entries, log->count, sizeof *log->entries, compare);
    for (size_t i = 0; i < extra; i++)
        log_entry_clear(&log->entries[i]);
    log->count -= extra;
    memmove(log->entries, log->entries + extra, log->count * sizeof *log->entries);
}

/* Further lines of a message are indented, so that none passes for an entry. */
static void print_entry(FILE *stream, const struct log_entry *entry)
{
    time_t seconds = (time_t)(entry->microseconds / MILLION);
    AUTO_FREE char *pid = entry->pid ? text_format("[%u]", entry->pid) : xstrdup("");
    AUTO_FREE char *text =
        text_format("%s%s: %s", entry->program ? entry->program : "unknown", pid, entry->message);
    AUTO_FREE char *printable = text_printable(text_trim(text));
    char when[40] = "", *rest = printable;

    strftime(when, sizeof when, "%F %T", localtime_r(&seconds, &(struct tm){0}));
    fprintf(stream, "%s %s\n", when, strsep(&rest, "\n"));
    while (rest)
        fprintf(stream, "    %s\n", strsep(&rest, "\n"));
}

void log_print(FILE *stream, const struct log *log)
{
    for (size_t i = 0; i < log->count; i++) {
        if (i && !text_equal(log->entries[i].boot, log->entries[i - 1].boot))
            fputs("-- The guest started again --\n", stream);
        print_entry(stream, &log->entries[i]);
    }
}
