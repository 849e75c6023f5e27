#include "runtime/launch/job/offspring.h"

#include "agent/shared/base/io.h"
#include "agent/shared/base/prefix.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "runtime/launch/job/spawn_placement.h"
#include "runtime/launch/job/spawned.h"
#include "runtime/launch/job/verdict.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    RUNNING_MOST = 1024,
    FRAME_LIMIT = 64 << 20,
};

#define SECONDS_TO_LEAVE 5.0

struct child {
    struct child *next;
    struct offspring *offspring;
    struct spawn_order order;
    struct ticket ticket;
    bool has_joined;
    pid_t pid; /* 0 once it has ended */
    int socket, file;
    struct channel channel;
};

/* The launcher then runs outside them, and they must not choose what it reads or reaches. */
static bool serves_guests(const struct offspring *offspring)
{
    return offspring->layout->nodes[0].node.cluster != NULL;
}

static bool is_known_host(const struct offspring *offspring, const char *name)
{
    const struct slot_list *hosts = &offspring->layout->hosts;

    for (size_t i = 0; i < hosts->count; i++) {
        if (text_equal(hosts->entries[i].name, name))
            return true;
    }
    return false;
}

/* Each of these three returns NULL or a complaint, which the caller frees. */
static char *read_hosts(const struct offspring *offspring, const char *text, const char *asker,
                        struct slot_list *hosts)
{
    char *complaint = slots_parse_list(hosts, text);

    for (size_t i = 0; !complaint && i < hosts->count; i++) {
        char **name = &hosts->entries[i].name;

        if (text_equal(*name, "localhost")) {
            free(*name);
            *name = xstrdup(asker);
        }
        if (serves_guests(offspring) && !is_known_host(offspring, *name))
            complaint = text_format("%s is not one of the job's guests", *name);
    }
    return complaint;
}

static char *check_apps(const struct service_request *request)
{
    uint64_t ranks = 0;

    for (size_t i = 0; i < request->app_count; i++) {
        if (!request->apps[i].argv.count || !*request->apps[i].argv.items[0])
            return xstrdup("a program has no name");
        if (!request->apps[i].ranks)
            return text_format("%s is to have no ranks", request->apps[i].argv.items[0]);
        ranks += request->apps[i].ranks;
    }
    return ranks == 0 || ranks > WIRE_RANK_LIMIT
               ? text_format("a job takes 1 to %d ranks", WIRE_RANK_LIMIT)
               : NULL;
}

static char *place(struct offspring *offspring, struct spawn_order *order)
{
    const struct slot_list *usual = &offspring->layout->hosts;
    char *complaint = check_apps(&order->asked);

    for (size_t i = 0; !complaint && i < order->asked.app_count; i++) {
        const struct spawned_app *app = &order->asked.apps[i];
        AUTO_SLOTS struct slot_list stated = {0};

        if (app->hosts)
            complaint = read_hosts(offspring, app->hosts, order->asked.node, &stated);
        if (!complaint && !spawn_place(app->hosts ? &stated : usual, app->ranks, &offspring->load,
                                       &order->host_of_rank))
            complaint = text_format("%u more ranks do not fit, since max-slots limits the hosts",
                                    app->ranks);
    }
    return complaint;
}

/* Guests get copies only of the programs that the user named. */
static void choose_files(const struct offspring *offspring, struct service_request *asked)
{
    for (struct spawned_app *app = asked->apps; app < asked->apps + asked->app_count; app++) {
        free(TAKE(app->path));
        for (size_t i = 0; !app->path && i < offspring->request->app_count; i++) {
            if (text_equal(app->argv.items[0], offspring->request->apps[i].argv.items[0]))
                app->path = xstrdup(offspring->prepared->programs[i].path);
        }
    }
}

static void release(struct child *child)
{
    for (size_t i = 0; i < child->order.host_of_rank.count; i++)
        map_put(&child->offspring->load, child->order.host_of_rank.items[i])->number--;
    close_descriptor(&child->socket);
    close_descriptor(&child->file);
    spawn_order_clear(&child->order);
}

static char *file_path(const struct child *child)
{
    return text_format("/proc/%d/fd/%d", getpid(), child->file);
}

static struct spawn_report take_report(struct child *child)
{
    AUTO_FREE char *path = file_path(child);
    struct spawn_report report = {0};

    channel_close(&child->channel);
    shutdown(child->socket, SHUT_RDWR);
    int status = process_wait(child->pid, deadline_in(SECONDS_TO_LEAVE));

    if (status < 0)
        status = process_end(child->pid, 1);
    child->pid = 0;
    child->offspring->running--;
    if (record_load(&spawn_report_type, &report, path)) {
        report.exit_status = EXIT_FINDING;
        findings_error(&report.findings, FINDING_SYSTEM_ERROR, NULL,
                       "the launcher of a spawned job ended with status %d", status);
    }
    return report;
}

/* A job that fails before it joins is an error of the call that spawned it, and no more. */
static bool conclude(struct child *child)
{
    struct outcome *outcome = child->offspring->outcome;
    AUTO_RECORD(spawn_report) report = take_report(child);
    const char *program = child->order.asked.apps[0].argv.items[0];
    bool failed = findings_failed(&report.findings);

    if (!child->has_joined && failed && !findings_find(&report.findings, FINDING_JOB_TIMEOUT)) {
        const struct finding *first = report.findings.items[0];

        ticket_refuse(child->ticket, "%s%s%s", first->cause, first->where.count ? ", on " : "",
                      first->where.count ? first->where.items[0] : "");
        return false;
    }
    if (!child->has_joined)
        ticket_refuse(child->ticket, "%s ended without calling MPI_Init", program);
    if (!failed && !report.exit_status)
        return false;
    for (size_t i = 0; i < report.findings.count; i++) {
        struct finding *finding = report.findings.items[i];
        AUTO_FREE char *cause = finding->cause;

        finding->cause = finding->id == FINDING_JOB_TIMEOUT
                             ? text_format("in the spawned job %s:", program)
                             : text_format("in the spawned job %s, %s", program, cause);
    }
    record_copy(&spawn_report_type, APPEND(outcome->spawned, outcome->spawned_count), &report);
    return !report.finalized && !child->order.outlives_failures;
}

static void on_end(void *owner)
{
    struct child *child = owner;
    AUTO_FREE char *job = xstrdup(child->order.id);
    bool fatal = conclude(child);

    release(child);
    child->offspring->on_end(child->offspring->owner, job, fatal);
}

static void on_frame(void *owner, const struct frame *frame)
{
    struct child *child = owner;

    if (frame->type == FRAME_REQUEST) {
        child->offspring->on_request(child->offspring->owner, &child->channel, frame);
    } else if (frame->type == FRAME_JOINED && !child->has_joined) {
        child->has_joined = true;
        ticket_answer(child->ticket, ARGV(child->order.id));
    }
}

/* In a group of its own it gets signals only through us. Returns -1 with errno. */
static int start(struct child *child)
{
    AUTO_FREE char *text = record_to_text(&spawn_order_type, &child->order, JSON_COMPACT);
    AUTO_FREE char *self = prefix_path("bin/vfloom-mpiexec");
    int output = child->offspring->request->json ? STDERR_FILENO : STDOUT_FILENO, pair[2];

    child->file = memfd_create("spawn", MFD_CLOEXEC);
    if (child->file < 0 || io_write_all(child->file, text, strlen(text), DEADLINE_NEVER) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    AUTO_FREE char *path = file_path(child);
    AUTO_CLOSE int theirs = pair[1];

    child->socket = pair[0];
    child->pid =
        process_start(ARGV(self, "--spawned", path),
                      (struct process_streams){theirs, output, STDERR_FILENO}, PROCESS_OWN_GROUP);
    return child->pid < 0 ? -1 : 0;
}

void offspring_spawn(struct offspring *offspring, const struct service_request *request,
                     struct ticket ticket)
{
    AUTO_FREE struct child *child = xcalloc(1, sizeof *child);
    const struct layout *layout = offspring->layout;
    struct spawn_order *order = &child->order;

    if (offspring->load.count == 0) {
        for (size_t i = 0; i < layout->node_count; i++)
            map_put(&offspring->load, layout->nodes[i].node.name)->number = layout->nodes[i].ranks;
    }
    *child =
        (struct child){offspring->children, offspring, .ticket = ticket, .socket = -1, .file = -1};
    order->id = prepared_job_new_id();
    order->is_confined = serves_guests(offspring);
    order->universe_size = layout_universe_size(layout, offspring->request);
    record_copy(&service_request_type, &order->asked, request);
    spawn_order_inherit(order, offspring->request);
    AUTO_FREE char *complaint = offspring->running == RUNNING_MOST
                                    ? text_format("%d spawned jobs are running", RUNNING_MOST)
                                    : place(offspring, order);

    if (!complaint)
        choose_files(offspring, &order->asked);
    if (!complaint && start(child) < 0)
        complaint = text_format("cannot start a launcher: %s", strerror(errno));
    if (complaint) {
        ticket_refuse(ticket, "%s", complaint);
        release(child);
        return;
    }
    child->channel = (struct channel){
        .on_frame = on_frame, .on_end = on_end, .owner = child, .frame_limit = FRAME_LIMIT};
    channel_open(&child->channel, offspring->loop, child->socket, child->socket);
    offspring->running++;
    offspring->children = TAKE(child);
}

/* At once, since the launcher may be about to stop itself. */
void offspring_tell(struct offspring *offspring, enum frame_type type, uint32_t number)
{
    for (struct child *child = offspring->children; child; child = child->next) {
        channel_tell(&child->channel, type, number);
        channel_flush(&child->channel, 1);
    }
}

void offspring_clear(struct offspring *offspring)
{
    offspring_tell(offspring, FRAME_END, 0);
    for (struct child *child = offspring->children; child; child = child->next) {
        if (child->pid) {
            conclude(child);
            release(child);
        }
    }
    while (offspring->children) {
        AUTO_FREE struct child *child = offspring->children;

        offspring->children = child->next;
    }
    map_clear(&offspring->load);
}

/* Where a spawned job's ranks were goes under the finding that ended the whole. */
static void add_whereabouts(const struct finding *places, struct findings *findings)
{
    struct finding *ending = findings_find(findings, FINDING_JOB_TIMEOUT);

    ending = ending ? ending : findings_find(findings, FINDING_JOB_INTERRUPTED);
    if (!ending)
        return;
    finding_evidence(ending, "%s", places->cause);
    for (size_t i = 0; i < places->evidence.count; i++)
        finding_evidence(ending, "  %s", places->evidence.items[i]);
}

int offspring_judge(const struct outcome *outcome, int exit_status, struct findings *findings)
{
    bool has_cause = findings_failed(findings) && !verdict_lacks_cause(outcome);
    const struct spawn_report *culprit = NULL;

    for (size_t i = 0; i < outcome->spawned_count; i++) {
        const struct spawn_report *report = &outcome->spawned[i];
        const struct finding *places = findings_find(&report->findings, FINDING_JOB_TIMEOUT);

        if (places)
            add_whereabouts(places, findings);
        else if (!culprit || (culprit->is_echo && !report->is_echo))
            culprit = report;
    }
    if (!culprit || (culprit->is_echo && findings_failed(findings)))
        return exit_status;
    if (!has_cause && findings_failed(findings))
        findings_clear(findings);
    findings_copy(findings, &culprit->findings, NULL);
    return has_cause ? exit_status : culprit->exit_status;
}
