#include "runtime/launch/job/request.h"

#include "agent/shared/base/text.h"
#include "runtime/launch/common/environment.h"
#include "runtime/launch/job/flags.h"
#include "runtime/launch/job/host_choice.h"
#include "runtime/launch/job/program_file.h"
#include "runtime/launch/job/variables.h"

#include <unistd.h>

enum {
    DEFAULT_NODE_TIMEOUT = 10,
};

#define REFUSE(request, ...) usage_error(dialect_command((request)->dialect), __VA_ARGS__)

const char *dialect_command(enum dialect dialect)
{
    static const char *const commands[] = {"vfloom run", "vfloom-mpiexec", "mpiexec", "mpirun",
                                           "mpirun_rsh"};

    return commands[dialect];
}

char *request_keep(struct request *request, char *text)
{
    strings_take(&request->kept, text);
    return text;
}

void request_warn(const struct request *request, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *raw = text_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *warning = text_printable(raw);

    fprintf(stderr, "%s: %s\n", dialect_command(request->dialect), warning);
}

static bool is_assignment(const char *word)
{
    size_t length = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789");

    return length > 0 && word[length] == '=' && access(word, X_OK) < 0;
}

/* mpirun_rsh -np 2 a b ./program */
static char *const *take_bare_hosts(struct request *request, struct app_request *app,
                                    char *const *words)
{
    for (size_t i = 0; i <= app->ranks; i++) {
        if (!words[i] || (i < app->ranks && strpbrk(words[i], "/=")))
            return words;
    }
    for (size_t i = 0; i < app->ranks; i++) {
        AUTO_FREE char *complaint = slots_parse_list(&app->hosts, *words++);

        if (complaint)
            REFUSE(request, "%s", complaint);
    }
    return words;
}

/* Whether options have replaced a choice of placement that was made before them. */
static bool replaces_placement(const struct request *before, const struct request *after)
{
    const struct binding_policy *old = &before->binding, *new = &after->binding;

    return (before->placement.per_node &&
            before->placement.per_node != after->placement.per_node) ||
           (before->states_mapping && (old->map_by != new->map_by ||
                                       before->placement.by_node != after->placement.by_node)) ||
           (old->per_object && old->per_object != new->per_object) ||
           (old->cpus_per_rank && old->cpus_per_rank != new->cpus_per_rank) ||
           (old->bind_to != LEVEL_DEFAULT && old->bind_to != new->bind_to);
}

/* Reads one program and its options. After `--` everything is the program's, colons too. In a file,
 * options on a line of their own are for the next program. */
static char *const *parse_app(struct flag_target *target, char *const *words, bool in_file)
{
    struct request *request = target->request;
    struct app_request *app = target->app;
    const struct request before = *request;
    bool literal = false;

    while (*words && !literal) {
        char *const *first = words;

        literal = text_equal(*words, "--");
        if (literal || (in_file && text_equal(*words, ":")))
            words++;
        else if ((*words)[0] == '-' && (*words)[1])
            words += flags_parse_one(target, words);
        else if (is_assignment(*words) && words[1])
            environment_put(&app->environment, *words++);
        else if (request->dialect == DIALECT_RSH && !app->hosts.count && !app->hostfile.count &&
                 !in_file)
            words = take_bare_hosts(request, app, words);
        if (words == first)
            break;
    }
    if (app != request->apps && replaces_placement(&before, request))
        request_warn(request,
                     "options of placement and binding count for all programs, so those of program "
                     "%zu replace the earlier ones; to place each rank, use --rankfile",
                     request->app_count);
    while (*words && ((literal && !in_file) || !text_equal(*words, ":")))
        strings_add(&app->argv, *words++);
    return words;
}

static void need_program(const struct request *request, const struct app_request *app)
{
    if (app->argv.count == 0 || !*app->argv.items[0])
        REFUSE(request, "name a program to run");
}

/* The file's first program takes over the options that came before it. */
static void parse_program_file(struct flag_target *target)
{
    struct request *request = target->request;
    AUTO_STRINGS struct strings words = {0};
    const char *path = TAKE(target->program_file);
    AUTO_FREE char *complaint = program_file_read(path, &words);

    if (complaint)
        REFUSE(request, "%s", complaint);
    if (target->app->argv.count > 0)
        REFUSE(request, "name the programs either in %s or on the command line", path);
    for (char *const *rest = (char *const *)strings_vector(&words);;) {
        rest = parse_app(target, rest, true);
        if (target->program_file)
            REFUSE(request, "%s names another file of programs", path);
        if (!rest[0] || !rest[1])
            return;
        rest++;
        target->app = APPEND(request->apps, request->app_count);
    }
}

static void complete_app(struct request *request, struct app_request *app)
{
    AUTO_FREE char *complaint = host_choice_settle(request, app);

    need_program(request, app);
    if (complaint)
        REFUSE(request, "%s", complaint);
    if (app->hosts.count > 0 && (request->target.file || request->target.guests))
        REFUSE(request, "give either hosts, or a cluster with -f or --guests");
    if (app->ranks == 0 && request->app_count > 1)
        app->ranks = 1;
    if (request->search_path)
        environment_search(request->search_path, &app->argv.items[0]);
}

void request_parse(struct request *request, enum dialect dialect, char *const *words)
{
    struct flag_target target = {.request = request};

    *request = (struct request){.dialect = dialect,
                                .placement.fills_cpus = dialect == DIALECT_MPIRUN,
                                .binding = {.bind_to = LEVEL_DEFAULT, .map_by = LEVEL_DEFAULT},
                                .node_timeout = DEFAULT_NODE_TIMEOUT};
    do {
        target.app = APPEND(request->apps, request->app_count);
        words = parse_app(&target, words, false);
        if (target.program_file)
            parse_program_file(&target);
    } while (*words++);
    if (request->asks_where && (request->app_count > 1 || request->apps[0].argv.count > 0))
        REFUSE(request, "--where takes no program: it looks at the jobs that are running");
    if (request->asks_where)
        return;
    variables_apply(request);
    request->allows_unfinalized |= request->outlives_failures;
    for (size_t i = 0; i < request->app_count; i++)
        complete_app(request, &request->apps[i]);
}

void request_clear(struct request *request)
{
    for (size_t i = 0; i < request->app_count; i++) {
        strings_clear(&request->apps[i].argv);
        strings_clear(&request->apps[i].environment);
        slots_clear(&request->apps[i].hosts);
        slots_clear(&request->apps[i].hostfile);
    }
    for (size_t i = 0; i < request->node_binding_count; i++)
        node_binding_clear(&request->node_bindings[i]);
    free(request->node_bindings);
    slots_clear(&request->added_hosts);
    free(request->apps);
    slots_clear(&request->rank_hosts);
    strings_clear(&request->environment);
    strings_clear(&request->binding.places);
    strings_clear(&request->listed_variables);
    strings_clear(&request->excluded_variables);
    strings_clear(&request->kept);
}
