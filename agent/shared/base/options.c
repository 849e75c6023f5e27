#include "agent/shared/base/options.h"

#include "agent/shared/base/text.h"
#include "agent/shared/base/usage_listener.h"

#include <limits.h>
#include <stdio.h>

void (*usage_listener)(const char *command, const char *complaint);

void usage_error(const char *command, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *raw = text_vformat(format, arguments);
    va_end(arguments);
    char *complaint = text_printable(raw);

    fprintf(stderr, "%s: %s\nSee '%s --help'.\n", command, complaint, command);
    if (usage_listener)
        usage_listener(command, complaint);
    free(raw);
    free(complaint);
    exit(EXIT_USAGE);
}

static _Noreturn void print_help(const struct usage *usage)
{
    printf("Usage: %s [OPTIONS]%s%s\n\n%s\n\nOptions:\n", usage->command,
           usage->operands ? " " : "", usage->operands ? usage->operands : "", usage->summary);
    for (const struct option_spec *option = usage->options; option->name; option++) {
        char letter[] = {'-', option->letter, ',', '\0'};
        const char *value = option->value_name && !option->flag ? option->value_name : "";
        const char *gap = text_starts_with(value, "[=") ? "" : " ";
        AUTO_FREE char *form = usage->any_dashes
                                   ? text_format("%s%s%s", option->name, gap, value)
                                   : text_format("%3s --%s%s%s", option->letter ? letter : "",
                                                 option->name, gap, value);

        if (option->help)
            printf("  %-24s %s\n", form, option->help);
    }
    printf("  %-24s %s\n", "-h, --help", "Show this help");
    if (usage->example)
        printf("\nExample:\n  %s\n", usage->example);
    exit(EXIT_FINE);
}

static const char *without_dashes(const char *name)
{
    return name + (name[0] == '-') + text_starts_with(name, "--");
}

static const struct option_spec *find_by_name(const struct usage *usage, const char *typed)
{
    AUTO_STRINGS struct strings shown = {0};

    for (const struct option_spec *option = usage->options; option->name; option++) {
        AUTO_STRINGS struct strings names = {0};

        if (usage->any_dashes)
            strings_split(&names, option->name, ", ");
        else
            strings_addf(&names, "--%s", option->name);
        strings_split(&names, option->other_names ? option->other_names : "", " ");
        for (size_t i = 0; i < names.count; i++) {
            if (text_equal(without_dashes(names.items[i]), without_dashes(typed)))
                return option;
            /* One letter is as near to any other, so it would be a poor suggestion. */
            if (option->help && strlen(names.items[i]) > 2)
                strings_add(&shown, names.items[i]);
        }
    }
    strings_add(&shown, "--help");
    AUTO_FREE const char **bare = xcalloc(shown.count + 1, sizeof *bare);

    for (size_t i = 0; i < shown.count; i++)
        bare[i] = without_dashes(shown.items[i]);
    const char *meant = text_nearest(without_dashes(typed), bare);

    for (size_t i = 0; i < shown.count; i++) {
        if (bare[i] == meant)
            usage_error(usage->command, "unknown option %s; did you mean %s?", typed,
                        shown.items[i]);
    }
    usage_error(usage->command, "unknown option %s", typed);
}

static const struct option_spec *find_by_letter(const struct usage *usage, const char *word,
                                                char letter)
{
    bool lacks_a_dash = text_equal(word, "-help");

    for (const struct option_spec *option = usage->options; option->name; option++)
        lacks_a_dash |= word[2] && text_equal(option->name, word + 1);
    if (lacks_a_dash)
        usage_error(usage->command, "unknown option %s; did you mean -%s?", word, word);
    for (const struct option_spec *option = usage->options; option->name; option++) {
        if (option->letter == letter)
            return option;
    }
    usage_error(usage->command, "unknown option -%c", letter);
}

static void store(const struct option_use *use)
{
    const struct option_spec *option = use->option;
    unsigned most = option->most ? option->most : INT_MAX;
    uint64_t number;

    if (option->apply)
        option->apply(use);
    else if (option->flag)
        *option->flag = true;
    else if (option->text)
        *option->text = use->value;
    else if (option->list)
        strings_add(option->list, use->value);
    else if (text_to_number(use->value, 10, most, &number) && number >= option->least)
        *option->number = (unsigned)number;
    else
        usage_error(use->usage->command, "%s takes a whole number from %u to %u, not '%s'",
                    use->typed, option->least, most, use->value);
}

static bool takes_value(const struct option_spec *option)
{
    return !option->flag && (option->value_name || !option->apply);
}

static const char *next_value(const struct option_use *use, const char *word)
{
    if (!word)
        usage_error(use->usage->command, "%s needs a value: %s", use->typed,
                    use->option->value_name);
    return word;
}

/* The use holds any value that was part of the first word. Returns how many words it took. */
static size_t take(struct option_use use, char *const *words)
{
    const char *value_name = use.option->value_name ? use.option->value_name : "";
    size_t used = 1;

    if (use.value && !takes_value(use.option))
        usage_error(use.usage->command, "%s takes no value", use.typed);
    if (!use.value && takes_value(use.option) && !text_starts_with(value_name, "[="))
        use.value = next_value(&use, words[used++]);
    if (use.option->apply && use.value && strchr(value_name, ' ') && !strchr(use.value, '='))
        use.second_value = next_value(&use, words[used++]);
    store(&use);
    return used;
}

static size_t parse_name(const struct usage *usage, char *const *words)
{
    const char *word = words[0];
    /* -n4 */
    bool is_joined = word[1] != '-' && word[2] && !word[2 + strspn(word + 2, "0123456789")];
    size_t length = is_joined ? 2 : strcspn(word, "=");
    AUTO_FREE char *typed = xstrndup(word, length);

    return take((struct option_use){.usage = usage,
                                    .option = find_by_name(usage, typed),
                                    .typed = typed,
                                    .value = word[length] ? word + length + !is_joined : NULL},
                words);
}

static size_t parse_letters(const struct usage *usage, char *const *words)
{
    for (const char *letter = words[0] + 1; *letter; letter++) {
        const struct option_spec *option = find_by_letter(usage, words[0], *letter);
        AUTO_FREE char *name = text_format("--%s", option->name);
        struct option_use use = {.usage = usage, .option = option, .typed = name};

        if (takes_value(option)) {
            use.value = letter[1] ? letter + 1 : NULL;
            return take(use, words);
        }
        store(&use);
    }
    return 1;
}

size_t options_parse_one(const struct usage *usage, char *const *words)
{
    const char *word = words[0];

    if (text_equal(word, "--help") || text_equal(word, "-h") ||
        (usage->any_dashes && (text_equal(word, "-help") || text_equal(word, "--h"))))
        print_help(usage);
    return usage->any_dashes || word[1] == '-' ? parse_name(usage, words)
                                               : parse_letters(usage, words);
}

int options_parse(const struct usage *usage, int argc, char **argv)
{
    bool only_operands = false;
    int count = 0;

    for (int i = 1; i < argc; i++) {
        char *word = argv[i];

        if (only_operands || word[0] != '-' || word[1] == '\0') {
            if (!usage->operands)
                usage_error(usage->command, "unexpected argument '%s'", word);
            argv[count++] = word;
            only_operands |= usage->operands_end_options;
        } else if (text_equal(word, "--")) {
            only_operands = true;
        } else {
            i += (int)options_parse_one(usage, argv + i) - 1;
        }
    }
    argv[count] = NULL;
    return count;
}

static void list_subcommands(FILE *stream, const char *command, const char *summary,
                             const struct subcommand *table)
{
    fprintf(stream, "Usage: %s COMMAND [OPTIONS]\n\n%s\n\nCommands:\n", command, summary);
    for (; table->name; table++) {
        if (table->summary)
            fprintf(stream, "  %-12s %s\n", table->name, table->summary);
    }
    fprintf(stream, "\n'%s COMMAND --help' shows a command's options and an example.\n", command);
}

int subcommand_run(const char *command, const char *summary, const struct subcommand *table,
                   int argc, char **argv)
{
    AUTO_STRINGS struct strings names = {0};

    if (argc < 2) {
        list_subcommands(stderr, command, summary, table);
        return EXIT_USAGE;
    }
    /* "help lab up" becomes "lab up --help". */
    if (text_equal(argv[1], "help") && argc > 2) {
        static char option[] = "--help";

        memmove(argv + 1, argv + 2, (size_t)(argc - 2) * sizeof *argv);
        argv[argc - 1] = option;
    }
    if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") || text_equal(argv[1], "help")) {
        list_subcommands(stdout, command, summary, table);
        return EXIT_FINE;
    }
    if (text_equal(argv[1], "--version")) {
        puts("vfloom " VFLOOM_VERSION);
        return EXIT_FINE;
    }
    for (const struct subcommand *entry = table; entry->name; entry++) {
        if (text_equal(entry->name, argv[1]))
            return entry->run(argc - 1, argv + 1);
        if (entry->summary)
            strings_add(&names, entry->name);
    }
    if (argv[1][0] == '-')
        usage_error(command, "the command comes first, and options such as %s after it", argv[1]);
    const char *meant = text_nearest(argv[1], strings_vector(&names));

    if (meant)
        usage_error(command, "unknown command '%s'; did you mean '%s'?", argv[1], meant);
    usage_error(command, "unknown command '%s'", argv[1]);
}
