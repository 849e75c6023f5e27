#include "runtime/launch/job/flags.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/common/environment.h"
#include "runtime/launch/common/wire.h"
#include "runtime/launch/job/count.h"
#include "runtime/launch/job/mapping.h"
#include "runtime/launch/job/rank_settings.h"
#include "runtime/launch/job/rankfile.h"

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

struct flag_use {
    struct flag_target *target;
    const char *value, *second_value;
};

static char *choose(const char *word, const char *choices, size_t *chosen)
{
    AUTO_STRINGS struct strings words = {0};

    strings_split(&words, choices, ", ");
    for (*chosen = 0; *chosen < words.count; ++*chosen) {
        if (strcasecmp(words.items[*chosen], word) == 0)
            return NULL;
    }
    *chosen = 0;
    return text_format("it takes one of %s; not '%s'", choices, word);
}

static char *set_ranks(const struct flag_use *use)
{
    return count_read(use->value, &use->target->app->ranks);
}

static char *add_hosts(const struct flag_use *use)
{
    use->target->request->placement.fills_cpus = false;
    return slots_parse_list(&use->target->app->hosts, use->value);
}

char *flags_read_hostfile(struct slot_list *hosts, const char *path)
{
    size_t size = 0;
    AUTO_FREE char *text = file_read(path, SLOTS_FILE_LIMIT, &size);

    if (!text)
        return text_format("cannot read %s: %s", path, strerror(errno));
    if (text_ends_with(path, ".yaml") || text_ends_with(path, ".yml"))
        return text_format("it takes a list of hosts; for a cluster, use: vfloom run -f %s", path);
    char *complaint = slots_parse_file(hosts, path, text, size);

    if (complaint)
        slots_clear(hosts);
    return complaint;
}

static char *add_hostfile(const struct flag_use *use)
{
    return flags_read_hostfile(&use->target->app->hostfile, use->value);
}

static char *add_further_hosts(struct request *request, const char *value)
{
    return slots_parse_list(&request->added_hosts, value);
}

static char *add_further_hostfile(struct request *request, const char *value)
{
    return flags_read_hostfile(&request->added_hosts, value);
}

static char *set_program_file(const struct flag_use *use)
{
    use->target->program_file = use->value;
    return NULL;
}

static char *set_folder(const struct flag_use *use)
{
    use->target->app->folder = use->value;
    return NULL;
}

static char *set_variable(const struct flag_use *use, struct strings *environment)
{
    if (!*use->value || *use->value == '=')
        return xstrdup("it needs the name of a variable");
    if (use->second_value)
        environment_set(environment, use->value, "%s", use->second_value);
    else
        environment_put(environment, use->value);
    return NULL;
}

static char *set_app_variable(const struct flag_use *use)
{
    return set_variable(use, &use->target->app->environment);
}

static char *set_job_variable(const struct flag_use *use)
{
    return set_variable(use, &use->target->request->environment);
}

static char *prepend_item(const struct flag_use *use)
{
    return rank_settings_extend(use->target->request, use->value, use->second_value, true);
}

static char *append_item(const struct flag_use *use)
{
    return rank_settings_extend(use->target->request, use->value, use->second_value, false);
}

static char *list_variables(struct request *request, const char *value)
{
    request->limits_variables = true;
    strings_split(&request->listed_variables, value, ", ");
    return NULL;
}

static char *exclude_variables(struct request *request, const char *value)
{
    strings_split(&request->excluded_variables, value, ", ");
    return NULL;
}

static char *set_prefix(struct request *request, const char *value)
{
    static const char *const lists[][2] = {{"PATH", "bin"}, {"LD_LIBRARY_PATH", "lib"}};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        AUTO_FREE char *folder = text_format("%s/%s", value, lists[i][1]);
        const char *name = lists[i][0], *inherited = getenv(name);

        if (inherited && !environment_get(&request->environment, name))
            environment_set(&request->environment, name, "%s", inherited);
        environment_prepend(&request->environment, name, folder);
    }
    return NULL;
}

static char *set_reach(struct request *request, const char *value)
{
    if (text_equal(value, "manual"))
        return xstrdup("the launcher starts its part on each node itself; leave the option out");
    request->reach = text_equal(value, "ssh") || text_equal(value, "rsh") ? REACH_SSH
                     : text_equal(value, "fork")                          ? REACH_FORK
                                                                          : REACH_DEFAULT;
    return NULL;
}

static char *set_universe(struct request *request, const char *value)
{
    return strcasecmp(value, "system") == 0 || strcasecmp(value, "infinite") == 0
               ? NULL
               : count_read(value, &request->universe_size);
}

static char *set_mpi(struct request *request, const char *value)
{
    size_t chosen;
    char *complaint = choose(value, "bundled, linked", &chosen);

    request->bundled = chosen == 0;
    return complaint;
}

static char *set_transport(struct request *request, const char *value)
{
    static const char *const names[] = {"shm", "tcp", "verbs"};
    size_t chosen;
    char *complaint = choose(value, "shm, tcp, verbs", &chosen);

    request->transport = names[chosen];
    return complaint;
}

static char *set_display(struct request *request, const char *value)
{
    (void)value;
    request->shows_placement = true;
    return NULL;
}

static char *count_threads(struct request *request, const char *value)
{
    (void)value;
    request->binding.counts_threads = request->placement.fills_cpus = true;
    return NULL;
}

static char *balance(struct request *request, const char *value)
{
    (void)value;
    request->placement.by_node = true;
    request->placement.numbering = NUMBER_IN_BLOCKS;
    return NULL;
}

static char *set_input(struct request *request, const char *value)
{
    uint64_t rank = 0;

    request->no_input = strcasecmp(value, "none") == 0;
    request->input_to_all = strcasecmp(value, "all") == 0;
    if (!request->no_input && !request->input_to_all &&
        !text_to_number(value, 10, WIRE_RANK_LIMIT, &rank))
        return text_format("it takes one rank, all or none; not '%s'", value);
    request->input_rank = (unsigned)rank;
    return NULL;
}

/* dir=FOLDER or file=NAME, with Open MPI's names for the files. */
static void set_output_files(struct request *request, const char *item)
{
    AUTO_FREE char *name = xstrdup(strchr(item, '=') + 1);
    AUTO_STRINGS struct strings pieces = {0};
    bool in_folder = strncasecmp(item, "dir", strlen("dir")) == 0;

    request->output.copies = true;
    for (char *last; (last = strrchr(name, ':')); *last = '\0') {
        if (strcasecmp(last, ":nocopy") == 0)
            request->output.copies = false;
        else if (strcasecmp(last, ":raw") != 0 && strcasecmp(last, ":nojobid") != 0)
            break;
    }
    for (char *rest = name; rest;)
        strings_add(&pieces, strsep(&rest, "%"));
    AUTO_FREE char *literal = strings_join(&pieces, "%%");

    for (size_t i = 0; i < COUNT_OF(request->output.files); i++)
        request->output.files[i] = request_keep(
            request, text_format("%s%s%s", literal, in_folder ? "/1/rank.%R/std" : ".1.%R.",
                                 i ? "err" : "out"));
}

static char *set_output(struct request *request, const char *value)
{
    AUTO_STRINGS struct strings items = {0};

    strings_split(&items, value, ",");
    for (size_t i = 0; i < items.count; i++) {
        const char *item = items.items[i], *equals = strchr(item, '=');

        if (equals && equals[1] &&
            (strncasecmp(item, "dir", 3) == 0 || strncasecmp(item, "file", 4) == 0))
            set_output_files(request, item);
        else if (strncasecmp(item, "tag", 3) == 0 || strncasecmp(item, "rank", 4) == 0)
            request->output.label = "[%r] ";
        else if (strncasecmp(item, "time", 4) == 0)
            request->output.has_times = true;
        else if (strncasecmp(item, "merge", 5) == 0)
            request->output.merges = true;
        else
            return text_format("it takes tag, timestamp, merge, dir=FOLDER and file=NAME; not '%s'",
                               item);
    }
    return NULL;
}

char *flags_read_timeout(struct request *request, const char *value)
{
    char *end;
    double seconds = strtod(value, &end);

    if (*end || !(seconds > 0 && seconds < 1e9))
        return text_format("it takes a number of seconds above 0, not '%s'", value);
    request->timeout = seconds;
    return NULL;
}

static char *set_node_timeout(struct request *request, const char *value)
{
    return count_read(value, &request->node_timeout);
}

static char *set_profile(struct request *request, const char *value)
{
    request->profiles = true;
    request->profile_path = *value ? value : NULL;
    return !*value || text_ends_with(value, ".html") || text_ends_with(value, ".json")
               ? NULL
               : text_format("the file's name must end in .html or .json, and '%s' does not",
                             value);
}

static char *report_pid(struct request *request, const char *value)
{
    AUTO_FREE char *line = text_format("%d\n", getpid());
    int stream = text_equal(value, "-")   ? STDOUT_FILENO
                 : text_equal(value, "+") ? STDERR_FILENO
                                          : output_own_stream(value);

    (void)request;
    if (stream >= 0)
        dprintf(stream, "%s", line);
    else if (file_deliver(value, line, strlen(line), 0644) < 0)
        return text_format("cannot write %s: %s", value, strerror(errno));
    return NULL;
}

static char *set_memory_policy(struct request *request, const char *value)
{
    (void)request;
    return text_equal(value, "none") || text_equal(value, "firsttouch") ||
                   text_equal(value, "local")
               ? NULL
               : text_format("for '%s', put numactl and its options before the program", value);
}

static char *print_version(struct request *request, const char *value)
{
    (void)request;
    (void)value;
    puts("vfloom " VFLOOM_VERSION);
    exit(EXIT_FINE);
}

#define SETS(name) .member = offsetof(struct request, name)
#define SETS_TEXT(name, text) SETS(name), .before = (text)
#define MAP_BY(start, end) .read = mapping_read_map_by, .before = (start), .after = (end)
#define FLAG(kind, spellings, value, ...)                                                          \
    {.treatment = FLAG_##kind, .names = (spellings), .value_name = (value), .text = __VA_ARGS__},

const struct flag flags[] = {
#include "runtime/launch/job/flags.def"
    {0},
};

static void apply(const struct option_use *given)
{
    struct flag_target *target = given->usage->context;
    struct request *request = target->request;
    const struct flag *flag = given->option->detail;
    void *member = (char *)request + flag->member;
    const struct flag_use use = {
        .target = target,
        .value = request_keep(request, text_format("%s%s%s", flag->before ? flag->before : "",
                                                   given->value ? given->value : "",
                                                   flag->after ? flag->after : "")),
        .second_value = given->second_value};
    AUTO_FREE char *complaint = NULL;

    if (flag->treatment == FLAG_REFUSED)
        usage_error(given->usage->command, "%s is not supported. %s", given->typed, flag->text);
    if (flag->read)
        complaint = flag->read(request, use.value);
    else if (flag->apply)
        complaint = flag->apply(&use);
    else if (flag->member && (flag->value_name || flag->before))
        *(const char **)member = use.value;
    else if (flag->member)
        *(bool *)member = true;
    if (complaint)
        usage_error(given->usage->command, "%s: %s", given->typed, complaint);
}

/* In Open MPI, -s and -d take no value. In other launchers they do, and mean something else. */
static const char *other_meaning(char *const *words)
{
    bool is_number = words[1] && *words[1] && !words[1][strspn(words[1], "0123456789,-")];

    if (text_equal(words[0], "-s") &&
        (is_number || text_equal(words[1], "all") || text_equal(words[1], "none")))
        return "--stdin";
    return text_equal(words[0], "-d") && is_number ? "--depth" : NULL;
}

size_t flags_parse_one(struct flag_target *target, char *const *words)
{
    enum dialect dialect = target->request->dialect;
    struct option_spec specs[COUNT_OF(flags)] = {0}, *spec = specs;
    AUTO_FREE char *example =
        text_format("%s -n 4 --timeout 60 ./solver input.dat", dialect_command(dialect));
    AUTO_FREE char *summary = text_format(
        "Runs an MPI job on %sthe hosts given, a batch allocation or this machine. It also takes "
        "most options of other launchers, which docs/launcher-options.md lists.",
        dialect == DIALECT_MPIEXEC ? "" : "a cluster, ");
    const struct usage usage = {
        .command = dialect_command(dialect),
        .operands = "PROGRAM [ARGUMENTS] [: [OPTIONS] PROGRAM [ARGUMENTS]]...",
        .summary = summary,
        .example = example,
        .options = specs,
        .any_dashes = true,
        .context = target,
    };
    AUTO_FREE char *meant = xstrdup(other_meaning(words));

    for (const struct flag *flag = flags; flag->names; flag++) {
        if (flag->audience != (dialect == DIALECT_RUN ? FOR_MPIEXEC : FOR_RUN))
            *spec++ = (struct option_spec){
                .name = flag->names,
                .other_names = flag->other_names,
                .value_name = flag->treatment == FLAG_REFUSED ? "[=ANY]" : flag->value_name,
                .help = flag->treatment == FLAG_COMMON ? flag->text : NULL,
                .apply = apply,
                .detail = flag};
    }
    return options_parse_one(&usage, meant ? (char *[]){meant, words[1], NULL} : words);
}
