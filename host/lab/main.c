/* vfloom lab: emulated hypervisors with real SR-IOV VFs, on any machine. */
#include "agent/shared/base/deadline.h"
#include "agent/shared/base/prefix.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/text.h"
#include "agent/shared/finding/conclude.h"
#include "agent/shared/finding/json.h"
#include "agent/shared/finding/usage.h"
#include "host/image/step.h"
#include "host/lab/cluster_file.h"
#include "host/lab/interrupt_guard.h"
#include "host/lab/power.h"
#include "host/lab/state.h"
#include "host/lab/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define FOLDER_OPTION(variable)                                                                    \
    {.name = "dir", .value_name = "DIR", .help = "The lab's folder", .text = &(variable)}
#define JSON_OPTION(variable) {.name = "json", .help = "Print JSON", .flag = &(variable)}

enum {
    TURN_SECONDS = 3600
};

static void parse(const struct usage *usage, const char *const *folder, int argc, char **argv)
{
    options_parse(usage, argc, argv);
    if (!*folder || !**folder)
        usage_error(usage->command, "--dir must name the lab's folder");
}

/* Enters the lab once no other `up` or `down` is at work in it. Returns the lock, or -1. */
static int take_turn(struct lab *lab, const char *folder, bool create, struct findings *findings)
{
    struct deadline deadline = deadline_in(TURN_SECONDS);

    if (lab_enter(lab, folder, create, findings) < 0)
        return -1;

    int lock = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK || !deadline_pause(deadline, 0.2))
            close_descriptor(&lock);
        progress_update("waiting for another command in this lab");
    }
    if (lock < 0)
        return findings_errno(findings, NULL, "cannot lock %s", lab->folder);
    /* That command may have changed the settings. */
    lab_clear(lab);
    if (lab_enter(lab, ".", create, findings) < 0)
        close_descriptor(&lock);
    return lock;
}

static int up(int argc, char **argv)
{
    struct lab_request request = {0};
    const char *folder = NULL;
    bool as_json = false;
    const struct option_spec options[] = {
        FOLDER_OPTION(folder),
        {.name = "hosts",
         .value_name = "N",
         .help = "Hypervisors to start (default: 2)",
         .number = &request.hosts,
         .least = 1,
         .most = LAB_MAX_HOSTS},
        {.name = "guests",
         .value_name = "N",
         .help = "Guests in cluster.yaml, in all (default: one for each host)",
         .number = &request.guests,
         .least = 1,
         .most = LAB_MAX_HOSTS * LAB_VFS_PER_HOST},
        {.name = "adapters",
         .value_name = "N",
         .help = "Adapters in each hypervisor, one for each rail (default: 1)",
         .number = &request.adapters,
         .least = 1,
         .most = LAB_MAX_ADAPTERS},
        {.name = "numa-hosts",
         .value_name = "N",
         .help = "Give the last N hypervisors two NUMA nodes",
         .number = &request.numa_hosts,
         .least = 1,
         .most = LAB_MAX_HOSTS},
        {.name = "spare-hosts",
         .value_name = "N",
         .help = "Leave the last N hypervisors out of cluster.yaml",
         .number = &request.spare_hosts,
         .least = 1,
         .most = LAB_MAX_HOSTS - 1},
        {.name = "emulate", .help = "Do not use this machine's KVM", .flag = &request.emulate},
        JSON_OPTION(as_json),
        {0},
    };
    const struct usage usage = {
        .command = "vfloom lab up",
        .summary = "Start emulated hypervisors, and write DIR/cluster.yaml for them",
        .example = "vfloom lab up --dir lab && vfloom up -f lab/cluster.yaml",
        .options = options,
    };
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_LAB struct lab lab = {0};

    parse(&usage, &folder, argc, argv);

    AUTO_CLOSE int turn = take_turn(&lab, folder, true, &findings);

    if (turn < 0 || power_up(&lab, &request, &findings) < 0)
        return findings_conclude(&findings, as_json, NULL);

    AUTO_FREE char *description = text_format("%s/" LAB_DESCRIPTION, lab.folder);
    AUTO_JSON json_t *result =
        json_pack("{s:o, s:b}", "description", json_text(description), "kvm", lab.kvm);

    if (!as_json)
        puts(description);
    return findings_conclude(&findings, as_json, result);
}

static int down(int argc, char **argv)
{
    const char *folder = NULL;
    bool as_json = false;
    const struct usage usage = {
        .command = "vfloom lab down",
        .summary = "Shut down the lab's guests, and stop its hypervisors. Their disks stay in DIR",
        .example = "vfloom lab down --dir lab",
        .options = (const struct option_spec[]){FOLDER_OPTION(folder), JSON_OPTION(as_json), {0}},
    };
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_LAB struct lab lab = {0};

    parse(&usage, &folder, argc, argv);

    AUTO_CLOSE int turn = take_turn(&lab, folder, false, &findings);

    if (turn >= 0 && power_down(&lab, &findings) == 0)
        progress_step("The lab is down; its disks stay in %s", lab.folder);
    return findings_conclude(&findings, as_json, NULL);
}

static int status(int argc, char **argv)
{
    const char *folder = NULL;
    bool as_json = false;
    const struct option_spec options[] = {
        FOLDER_OPTION(folder),
        JSON_OPTION(as_json),
        {0},
    };
    const struct usage usage = {
        .command = "vfloom lab status",
        .summary = "Show what each hypervisor is doing, and why any has ended",
        .example = "vfloom lab status --dir lab",
        .options = options,
    };
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_LAB struct lab lab = {0};

    parse(&usage, &folder, argc, argv);

    bool supervised = lab_enter(&lab, folder, false, &findings) == 0 && supervisor_find();
    json_t *hosts = json_array();
    AUTO_JSON json_t *result = json_pack("{s:o}", "hosts", hosts);

    for (unsigned host = 0; host < lab.hosts; host++) {
        enum host_state state = supervised ? state_read(host) : HOST_STOPPED;
        struct host_name name = lab_host_name(host);

        json_array_append_new(
            hosts, json_pack("{s:s, s:s}", "name", name.text, "state", host_state_names[state]));
        if (!as_json)
            printf("%s  %s\n", name.text, host_state_names[state]);
        if (state == HOST_BOOTING && state_count_stalls(host))
            finding_fix(findings_note(&findings, FINDING_LAB_HOST_FAILED, name.text,
                                      "it stalled while booting, and has been started again"),
                        "wait");
        if (state == HOST_STALLED || state == HOST_PANICKED || state == HOST_RESET ||
            state == HOST_EMULATOR_DIED)
            state_report(&lab, host, state, &findings);
    }
    return findings_conclude(&findings, as_json, result);
}

static int demo(int argc, char **argv)
{
    const struct usage usage = {
        .command = "vfloom lab demo",
        .summary = "Run an MPI job between two guests in a temporary lab, showing each command",
        .example = "sudo vfloom lab demo",
        .options = (const struct option_spec[]){{0}},
    };
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_FREE char *script = prefix_path("libexec/vfloom/vfloom-demo");

    options_parse(&usage, argc, argv);
    execl(script, script, NULL);
    findings_errno(&findings, NULL, "cannot start %s", script);
    return findings_conclude(&findings, false, NULL);
}

static int serve(int argc, char **argv)
{
    const char *folder = NULL;
    const struct usage usage = {
        .command = "vfloom lab serve",
        .summary = "Be the lab's switch and supervisor; vfloom lab up starts this",
        .example = "vfloom lab serve --dir lab",
        .options = (const struct option_spec[]){FOLDER_OPTION(folder), {0}},
    };
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_LAB struct lab lab = {0};

    parse(&usage, &folder, argc, argv);
    if (lab_enter(&lab, folder, false, &findings) == 0)
        supervisor_serve(&lab, &findings);
    return findings_conclude(&findings, false, NULL);
}

static int guard(int argc, char **argv)
{
    const struct usage usage = {
        .command = "vfloom lab guard",
        .summary = "Keep the emulator from repeating interrupts; each hypervisor starts this",
        .example = "vfloom lab guard",
        .options = (const struct option_spec[]){{0}},
    };
    AUTO_FINDINGS struct findings findings = {0};

    options_parse(&usage, argc, argv);
    if (interrupt_guard_raise(&findings) == 0)
        pause();
    return findings_conclude(&findings, false, NULL);
}

int main(int argc, char **argv)
{
    static const struct subcommand subcommands[] = {
        {"up", "Start the hypervisors, and write a description for them", up},
        {"status", "Show what each hypervisor is doing", status},
        {"down", "Stop the hypervisors, keeping their disks", down},
        {"demo", "Run an MPI job in a temporary lab, and clean up", demo},
        {"serve", NULL, serve},
        {"guard", NULL, guard},
        {0},
    };

    step_prepare_process();
    findings_cover_usage(argv);
    return subcommand_run("vfloom lab", "Emulated hypervisors with real SR-IOV VFs", subcommands,
                          argc, argv);
}
