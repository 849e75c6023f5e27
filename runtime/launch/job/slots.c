#include "runtime/launch/job/slots.h"

#include "agent/shared/base/hostlist.h"
#include "agent/shared/base/map.h"
#include "agent/shared/base/text.h"
#include "agent/shared/base/utf8.h"
#include "runtime/launch/common/wire.h"
#include "runtime/launch/job/count.h"

void slot_entry_clear(struct slot_entry *entry)
{
    free(entry->name);
    free(entry->binding);
}

void slots_clear(struct slot_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        slot_entry_clear(&list->entries[i]);
    free(list->entries);
    *list = (struct slot_list){0};
}

void slots_move(struct slot_list *to, struct slot_list *from)
{
    for (size_t i = 0; i < from->count; i++)
        *APPEND(to->entries, to->count) = from->entries[i];
    from->count = 0;
}

void slots_merge(struct slot_list *list)
{
    AUTO_MAP struct map places = {0};
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++) {
        struct slot_entry entry = list->entries[i];
        struct map_entry *place = map_put(&places, entry.name);

        if (!place->number) {
            list->entries[kept] = entry;
            place->number = ++kept;
            continue;
        }
        struct slot_entry *first = &list->entries[place->number - 1];

        first->slots = (first->slots ? first->slots : 1) + (entry.slots ? entry.slots : 1);
        first->most = entry.most ? entry.most : first->most;
        slot_entry_clear(&entry);
    }
    list->count = kept;
}

static char *add_names(struct slot_list *list, const char *hostlist, unsigned slots)
{
    AUTO_STRINGS struct strings names = {0};
    const char *complaint = hostlist_expand(hostlist, &names);

    if (complaint)
        return text_format("'%s': %s", hostlist, complaint);
    if (names.count == 0)
        return xstrdup("a host's name is missing");
    if (*hostlist == '-')
        return text_format("'%s': a name cannot start with a dash", hostlist);
    if (list->count + names.count > WIRE_RANK_LIMIT)
        return xstrdup("there are too many hosts");
    for (size_t i = 0; i < names.count; i++)
        *APPEND(list->entries, list->count) =
            (struct slot_entry){.name = xstrdup(names.items[i]), .slots = slots};
    return NULL;
}

static char *add_item(struct slot_list *list, char *item)
{
    char *mark = strpbrk(item, ":*"), *complaint = NULL;
    unsigned slots = 0;

    /* Several colons make an IPv6 address. */
    if (mark && !strchr(mark + 1, ':')) {
        *mark = '\0';
        complaint = count_read(mark + 1, &slots);
    }
    return complaint ? complaint : add_names(list, item, slots);
}

char *slots_parse_list(struct slot_list *list, const char *text)
{
    bool in_range = false;

    for (const char *start = text, *end = text;; end++) {
        if (*end == '[' || *end == ']')
            in_range = *end == '[';
        if (*end && (*end != ',' || in_range))
            continue;
        AUTO_FREE char *item = xstrndup(start, (size_t)(end - start));
        char *complaint = add_item(list, text_trim(item));

        if (complaint || !*end)
            return complaint;
        start = end + 1;
    }
}

/* MPICH's ifhn names the interface for its own control traffic. */
static char *parse_attribute(struct slot_list *list, size_t first, const char *word)
{
    const char *value = strchr(word, '=') + 1;
    bool is_most = text_starts_with(word, "max_slots=") || text_starts_with(word, "max-slots=");
    bool is_binding = text_starts_with(word, "binding=");
    char *complaint = NULL;

    if (text_starts_with(word, "ifhn="))
        return NULL;
    if (!is_most && !is_binding && !text_starts_with(word, "slots=") &&
        !text_starts_with(word, "cpu=") && !text_starts_with(word, "count="))
        return text_format("'%s' is not understood; expected slots=N", word);
    if (first == list->count)
        return text_format("'%s' must follow a host's name", word);
    for (size_t i = first; !complaint && i < list->count; i++) {
        struct slot_entry *entry = &list->entries[i];

        if (is_binding) {
            free(entry->binding);
            entry->binding = xstrdup(value);
            continue;
        }
        complaint = count_read(value, is_most ? &entry->most : &entry->slots);
        if (!entry->slots)
            entry->slots = entry->most;
    }
    return complaint;
}

static size_t blank_size(const char *text)
{
    static const char *const blanks[] = {" ", "\t", "\u00a0", "\u202f", "\u200b", "\ufeff"};

    for (size_t i = 0; i < COUNT_OF(blanks); i++) {
        if (*text == *blanks[i] && text_starts_with(text, blanks[i]))
            return strlen(blanks[i]);
    }
    return 0;
}

/* Leaves one space between words, and none beside '=', since Open MPI allows `slots = 4`. */
static void close_up_blanks(char *line)
{
    char *end = line;
    bool after_blank = false;

    for (const char *letter = line; *letter;) {
        size_t blank = blank_size(letter);

        if (!blank && after_blank && *letter != '=' && end > line && end[-1] != '=')
            *end++ = ' ';
        if (!blank)
            *end++ = *letter;
        after_blank = blank > 0;
        letter += blank ? blank : 1;
    }
    *end = '\0';
}

char *slots_read_lines(const char *path, const char *bytes, size_t size,
                       char *(*read_line)(void *context, char *line), void *context)
{
    size_t valid = utf8_valid_size(bytes, size);
    AUTO_FREE char *content = xstrndup(bytes, valid);
    const char *text = content;

    for (unsigned number = 1;; number++) {
        size_t length = utf8_line_size(text);
        AUTO_FREE char *line = xstrndup(text, length);

        if (!text[length] && valid < size) {
            AUTO_FREE char *advice = utf8_advice(path, bytes, size);

            return text_format("%s:%u: this is not plain text in UTF-8; %s", path, number, advice);
        }
        AUTO_FREE char *complaint =
            valid < size ? NULL : read_line(context, line + utf8_mark_size(line));

        if (complaint)
            return text_format("%s:%u: %s", path, number, complaint);
        if (!text[length])
            return NULL;
        text += length + utf8_line_end_size(text + length);
    }
}

static char *parse_line(void *context, char *line)
{
    struct slot_list *list = context;
    AUTO_STRINGS struct strings words = {0};
    size_t first = list->count;
    char *complaint = NULL;

    line[strcspn(line, "#")] = '\0';
    close_up_blanks(line);
    strings_split(&words, line, " ");
    for (size_t i = 0; !complaint && i < words.count; i++) {
        if (strchr(words.items[i], '='))
            complaint = parse_attribute(list, first, words.items[i]);
        else if (i > 0 && strspn(words.items[i], "0123456789") == strlen(words.items[i]))
            complaint =
                text_format("'%s' is not a host; write slots=%s", words.items[i], words.items[i]);
        else
            complaint = slots_parse_list(list, words.items[i]);
    }
    return complaint;
}

char *slots_parse_file(struct slot_list *list, const char *path, const char *bytes, size_t size)
{
    size_t before = list->count;
    char *complaint = slots_read_lines(path, bytes, size, parse_line, list);

    if (complaint)
        return complaint;
    return list->count == before ? text_format("%s names no host", path) : NULL;
}

char *slots_parse_slurm(struct slot_list *list, const char *nodes, const char *tasks)
{
    AUTO_STRINGS struct strings groups = {0};
    size_t next = list->count;
    char *complaint = add_names(list, nodes, 0);

    strings_split(&groups, tasks ? tasks : "", ",");
    for (size_t i = 0; !complaint && i < groups.count; i++) {
        AUTO_STRINGS struct strings numbers = {0};
        unsigned slots = 0, times = 1;

        strings_split(&numbers, groups.items[i], "(x)");
        complaint = count_read(numbers.count ? numbers.items[0] : "", &slots);
        if (!complaint && numbers.count > 1)
            complaint = count_read(numbers.items[1], &times);
        for (; !complaint && times > 0 && next < list->count; times--)
            list->entries[next++].slots = slots;
    }
    return complaint;
}

char *slots_parse_pairs(struct slot_list *list, const char *text, size_t pairs)
{
    AUTO_STRINGS struct strings words = {0};
    char *complaint = NULL;

    strings_split(&words, text, " \t\n");
    for (size_t i = 0; !complaint && i < words.count && i / 2 < pairs; i += 2) {
        unsigned slots = 0;

        complaint = count_read(i + 1 < words.count ? words.items[i + 1] : "", &slots);
        if (!complaint)
            complaint = add_names(list, words.items[i], slots);
    }
    return complaint;
}
