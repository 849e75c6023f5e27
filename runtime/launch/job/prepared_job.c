#include "runtime/launch/job/prepared_job.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/hash.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/common/environment.h"
#include "runtime/launch/common/linkage.h"
#include "runtime/launch/common/mapped_file.h"
#include "runtime/launch/job/credentials.h"
#include "runtime/launch/job/spawned.h"

#include <sys/random.h>
#include <unistd.h>

static char *in_folder(const char *folder, const char *path)
{
    return *path == '/' || !folder ? xstrdup(path) : text_format("%s/%s", folder, path);
}

/* As ranks would find it; and, as other launchers do, in the working folder last. */
static char *find_program(const char *name, const char *here, const char *stated_folder,
                          const struct strings *environment)
{
    const char *search = environment_get(environment, "PATH");
    AUTO_FREE char *working = stated_folder ? in_folder(here, stated_folder) : xstrdup(here);
    AUTO_STRINGS struct strings folders = {0};
    char *found = NULL;

    if (*name == '/')
        return process_find(name);
    if (!strchr(name, '/'))
        strings_split(&folders, search ? search : "/usr/bin:/bin", ":");
    STRINGS_ADD(&folders, working, here);
    for (size_t i = 0; !found && i < folders.count; i++) {
        AUTO_FREE char *folder = in_folder(working, folders.items[i]);
        AUTO_FREE char *path = in_folder(folder, text_starts_with(name, "./") ? name + 2 : name);

        found = *path == '/' ? process_find(path) : NULL;
    }
    return found;
}

/* A node's own copy of such a program suits its system better than ours would. */
static bool is_of_system(const char *path)
{
    return text_starts_with(path, "/bin/") || text_starts_with(path, "/sbin/") ||
           (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/") &&
            !text_starts_with(path, "/usr/src/"));
}

static void describe_file(struct local_program *program, const struct strings *environment,
                          struct app_spec *app)
{
    AUTO_MAPPED struct mapped_file file = mapped_file_open(program->path);
    AUTO_LINKAGE struct linkage linkage = {0};

    if (file.bytes)
        app->hash = xstrdup(content_hash(file.bytes, file.size).text);
    linkage_inspect(&linkage, program->path, environment);
    app->links_bundled = program->links_bundled = linkage.mpi == MPI_BUNDLED;
    app->of_system = is_of_system(program->path);
}

static struct app_spec describe_app(const struct request *request, const struct app_request *app,
                                    const char *here, bool any_elsewhere,
                                    struct local_program *program)
{
    const char *folder = app->folder ? app->folder : request->apps[0].folder;
    const struct spawn_order *order = request->order;
    const struct spawned_app *spawned = order ? &order->asked.apps[app - request->apps] : NULL;
    struct app_spec spec = {.ranks = app->ranks, .folder = xstrdup(folder)};
    AUTO_STRINGS struct strings whole = {0};

    strings_extend(&spec.argv, strings_vector(&app->argv));
    strings_extend(&spec.environment, strings_vector(&request->environment));
    strings_extend(&spec.environment, strings_vector(&app->environment));
    strings_extend(&whole, (const char *const *)environ);
    for (size_t i = 0; i < spec.environment.count; i++)
        environment_put(&whole, spec.environment.items[i]);
    program->ranks = app->ranks;
    program->path = order && order->is_confined
                        ? xstrdup(spawned->path)
                        : find_program(app->argv.items[0], here, folder, &whole);
    spec.path = xstrdup(program->path);
    if (program->path && any_elsewhere)
        describe_file(program, &whole, &spec);
    /* Only now, since a rank's variables must not reach the loader on this machine. */
    if (order) {
        strings_extend(&spec.environment, strings_vector(&spawned->environment));
        strings_add(&spec.environment, "PMI_SPAWNED=1");
    }
    return spec;
}

char *prepared_job_new_id(void)
{
    unsigned long long number = (unsigned long long)getpid();

    if (getrandom(&number, sizeof number, GRND_NONBLOCK) < 0)
        number ^= (unsigned long long)(clock_seconds() * 1e9);
    return text_format("vfloom-%016llx", number);
}

static struct job_spec describe_options(const struct request *request, const struct layout *layout)
{
    return (struct job_spec){
        .id = request->order ? xstrdup(request->order->id) : prepared_job_new_id(),
        .transport = xstrdup(request->transport),
        .node_timeout = request->node_timeout,
        .bundled = request->bundled,
        .input = !request->no_input,
        .stacks = !request->no_backtrace,
        .preflight = !request->no_preflight,
        .dry_run = request->dry_run,
        .prompts = layout->size == 1 || isatty(STDOUT_FILENO),
        .folder = get_current_dir_name(),
    };
}

static bool is_stated(const struct request *request, const char *name)
{
    bool stated = environment_get(&request->environment, name);

    for (size_t i = 0; i < request->app_count; i++)
        stated |= environment_get(&request->apps[i].environment, name) != NULL;
    return stated;
}

/* By -genvnone and its kin. Ranks keep what any login would have. */
static bool is_withheld(const struct request *request, const char *name)
{
    static const char *const of_a_login[] = {"HOME", "LOGNAME", "PATH", "PWD", "SHELL", "USER"};

    for (size_t i = 0; i < COUNT_OF(of_a_login); i++) {
        if (text_equal(name, of_a_login[i]))
            return false;
    }
    return strings_contain(&request->excluded_variables, name) ||
           (request->limits_variables && !strings_contain(&request->listed_variables, name));
}

static void add_options(struct job_spec *job, const struct request *request)
{
    record_copy(&binding_policy_type, &job->binding, &request->binding);
    for (size_t i = 0; i < request->node_binding_count; i++)
        record_copy(&node_binding_type, APPEND(job->node_bindings, job->node_binding_count),
                    &request->node_bindings[i]);
    job->previews = request->shows_placement;
    job->profiles = request->profiles;
    job->merges_errors = request->output.merges;
    job->input_to_all = request->input_to_all;
    job->input_rank = request->input_rank;
    for (char **variable = environ; *variable; variable++) {
        AUTO_FREE char *name = xstrndup(*variable, strcspn(*variable, "="));

        if (is_withheld(request, name))
            strings_add(&job->withheld, name);
    }
}

/* Slurm sets these for each node, and srun passes ours on where it does not. */
static bool lists_gpus(const char *name)
{
    return text_equal(name, "CUDA_VISIBLE_DEVICES") || text_equal(name, "ROCR_VISIBLE_DEVICES") ||
           text_equal(name, "GPU_DEVICE_ORDINAL") || text_equal(name, "ZE_AFFINITY_MASK");
}

/* What the command line states goes with its app instead. */
static struct strings describe_environment(const struct request *request, bool enters_guests,
                                           bool by_slurm, struct findings *findings)
{
    AUTO_STRINGS struct strings held = {0};
    struct strings sent = {0};

    for (char **variable = environ; *variable; variable++) {
        AUTO_FREE char *name = xstrndup(*variable, strcspn(*variable, "="));

        if (is_withheld(request, name) || (by_slurm && lists_gpus(name)))
            continue;
        if (!enters_guests || !looks_like_credential(*variable))
            strings_add(&sent, *variable);
        else if (!is_stated(request, name))
            strings_add(&held, name);
    }
    strings_sort(&held);
    AUTO_FREE char *names = strings_join(&held, ", ");

    if (held.count)
        findings_note(findings, FINDING_VARIABLES_HELD_BACK, NULL,
                      "these look like credentials, and stay out of the guests: %s", names);
    return sent;
}

static void add_parent(struct job_spec *job, const struct service_request *asked)
{
    job->parent_job = xstrdup(asked->job);
    job->parent_rank = asked->rank;
    strings_extend(&job->pairs, strings_vector(&asked->pairs));
    if (asked->folder && *asked->folder == '/') {
        free(job->folder);
        job->folder = xstrdup(asked->folder);
    }
}

void prepared_job_make(struct prepared_job *prepared, const struct request *request,
                       const struct layout *layout, struct findings *findings)
{
    AUTO_RECORD(job_spec) job = describe_options(request, layout);
    bool any_elsewhere = false, by_slurm = false;

    add_options(&job, request);
    job.universe_size = layout_universe_size(layout, request);
    if (request->order)
        add_parent(&job, &request->order->asked);
    for (size_t i = 0; i < layout->node_count; i++) {
        strings_add(&job.nodes, layout->nodes[i].node.name);
        any_elsewhere |= !layout_node_is_local(&layout->nodes[i]);
        by_slurm |= layout->nodes[i].by_slurm;
    }
    for (size_t i = 0; i < layout->size; i++)
        *APPEND(job.node_of_rank, job.size) = layout->node_of_rank[i];
    prepared->program_count = request->app_count;
    prepared->programs = xcalloc(request->app_count, sizeof *prepared->programs);
    for (size_t i = 0; i < request->app_count; i++)
        *APPEND(job.apps, job.app_count) = describe_app(request, &request->apps[i], job.folder,
                                                        any_elsewhere, &prepared->programs[i]);
    if (any_elsewhere)
        job.environment =
            describe_environment(request, layout->nodes[0].node.cluster, by_slurm, findings);
    prepared->job = parcel_from_record(&job_spec_type, &job);
}

void prepared_job_clear(struct prepared_job *prepared)
{
    for (size_t i = 0; i < prepared->program_count; i++) {
        free(prepared->programs[i].path);
        parcel_release(prepared->programs[i].content);
    }
    free(prepared->programs);
    parcel_release(prepared->job);
}

const char *prepared_job_path(const struct prepared_job *prepared, unsigned rank)
{
    const struct local_program *program = prepared->programs;

    for (; rank >= program->ranks; program++)
        rank -= program->ranks;
    return program->path;
}

struct parcel *prepared_job_program(struct prepared_job *prepared, size_t app,
                                    struct findings *findings)
{
    struct local_program *program = &prepared->programs[app];
    struct buffer content = {0};

    if (program->content)
        return program->content;
    content.bytes = file_read(program->path, WIRE_PROGRAM_LIMIT, &content.size);
    if (content.bytes)
        return program->content = parcel_from_buffer(&content);
    findings_errno(findings, NULL, "cannot read %s to copy it to the nodes", program->path);
    return NULL;
}
