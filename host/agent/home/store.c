#include "host/agent/home/store.h"

#include "agent/data/protocol/host_protocol.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/prefix.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "host/agent/home/file_system.h"
#include "host/agent/home/tool.h"
#include "host/agent/state/arrivals.h"
#include "host/agent/state/names.h"
#include "host/agent/state/step.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORD_SUFFIX ".json"

enum {
    DISK_BLOCK = 512,
};

#define RECORD struct home_status
RECORD_TYPE(home_status_type, FIELD(FLAG, checking, .sparse = true),
            FIELD(FINDINGS, findings, .sparse = true));
#undef RECORD

static char *record_path(const char *cluster)
{
    return text_format(HOST_HOMES_FOLDER "/%s" RECORD_SUFFIX, cluster);
}

char *home_unit_name(const char *cluster)
{
    return text_format("vfloom-home-%s.service", cluster);
}

char *home_status_path(const char *cluster)
{
    return text_format(HOST_RUN_FOLDER "/home-%s", cluster);
}

char *home_unproven_path(const char *cluster)
{
    return text_format(HOST_HOMES_FOLDER "/%s.unproven", cluster);
}

char *home_former_path(const char *cluster)
{
    return text_format(HOST_HOMES_FOLDER "/%s.former", cluster);
}

static bool is_serving(const char *cluster)
{
    AUTO_FREE char *path = home_status_path(cluster);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0;
}

bool home_load(const char *cluster, struct home_record *home)
{
    AUTO_FREE char *path = record_path(cluster), *file = home_file_path(cluster);
    struct stat status;

    *home = (struct home_record){0};
    if (!name_is_safe(cluster) || record_load(&home_spec_type, &home->spec, path) ||
        !text_equal(home->spec.cluster, cluster) || !name_is_safe(home->spec.adapter))
        return false;
    home->serving = is_serving(cluster);
    home->has_file = stat(file, &status) == 0;
    home->used_bytes = home->has_file ? (uint64_t)status.st_blocks * DISK_BLOCK : 0;
    return true;
}

static void load_all(struct inventory *inventory)
{
    AUTO_STRINGS struct strings names = {0};

    folder_list(HOST_HOMES_FOLDER, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *cluster = xstrndup(names.items[i], strcspn(names.items[i], "."));
        struct home_record home = {0};

        if (text_ends_with(names.items[i], RECORD_SUFFIX) && home_load(cluster, &home))
            *APPEND(inventory->homes, inventory->home_count) = home;
        else
            record_clear(&home_record_type, &home);
    }
}

void homes_gather(struct inventory *inventory)
{
    static const char *const tools[] = {"mkfs.ext4", "resize2fs", "e2fsck", "ip", "systemd-run"};

    load_all(inventory);
    for (size_t i = 0; i < COUNT_OF(tools) && !inventory->home_lacks; i++) {
        AUTO_FREE char *path = process_find(tools[i]);

        inventory->home_lacks = path ? NULL : xstrdup(tools[i]);
    }
}

bool homes_use_adapter(const char *adapter)
{
    struct inventory inventory = {0};
    bool used = false;

    load_all(&inventory);
    for (size_t i = 0; i < inventory.home_count; i++)
        used |=
            !inventory.homes[i].spec.off && text_equal(inventory.homes[i].spec.adapter, adapter);
    record_clear(&inventory_type, &inventory);
    return used;
}

/* The unit may also be between two attempts to start. */
int home_stop_server(const char *cluster, struct findings *findings)
{
    AUTO_FREE char *unit = home_unit_name(cluster), *status = home_status_path(cluster);
    AUTO_RESULT struct process_result result =
        process_run(ARGV("systemctl", "stop", unit), NULL, deadline_in(HOME_TOOL_SECONDS));

    if (is_serving(cluster)) {
        finding_evidence_tail(
            findings_error(findings, FINDING_HOME_FAILED, NULL, "%s did not stop", unit),
            result.errors, 3);
        return -1;
    }
    unlink(status);
    if (result.status == 0)
        step_detail("stopped %s", unit);
    return 0;
}

static bool is_in_same_place(const struct home_spec *left, const struct home_spec *right)
{
    return left->address == right->address && left->vlan == right->vlan &&
           left->pkey == right->pkey && left->off == right->off;
}

static int replace_record(const struct home_spec *spec, const struct home_record *had,
                          struct findings *findings)
{
    AUTO_FREE char *path = record_path(spec->cluster),
                   *unproven = home_unproven_path(spec->cluster);
    AUTO_FREE char *text = record_to_text(&home_spec_type, spec, JSON_INDENT(1));
    bool moves = !spec->off && !(had && is_in_same_place(spec, &had->spec));
    bool grows = had && had->has_file &&
                 (spec->bytes > had->spec.bytes || spec->reserved > had->spec.reserved);

    if (grows && home_file_system_reserve(spec, findings) < 0)
        return -1;
    /* In this order, a server never runs with other settings than the record's. */
    if (had && !home_serves_alike(spec, &had->spec) &&
        home_stop_server(spec->cluster, findings) < 0)
        return -1;
    if (folder_make(HOST_STATE_FOLDER, 0755) < 0 || folder_make(HOST_HOMES_FOLDER, 0700) < 0 ||
        (moves && file_replace(unproven, "", 0, 0600) < 0) ||
        file_replace(path, text, strlen(text), 0600) < 0)
        return findings_errno(findings, NULL, "cannot write %s", path);
    step_detail("wrote %s", path);
    return 0;
}

int home_save(const struct home_spec *spec, struct findings *findings)
{
    struct home_record had;
    bool known = home_load(spec->cluster, &had);
    int result = known && record_equal(&home_spec_type, spec, &had.spec)
                     ? 0
                     : replace_record(spec, known ? &had : NULL, findings);

    record_clear(&home_record_type, &had);
    return result;
}

int home_turn_off(const char *cluster, struct findings *findings)
{
    AUTO_FREE char *file = home_file_path(cluster);
    struct home_record home;
    int result = 0;

    if (home_load(cluster, &home)) {
        home.spec.off = true;
        result = home_save(&home.spec, findings);
    }
    record_clear(&home_record_type, &home);
    if (result == 0)
        step_notice("the shared home is off, and its files stay in %s", file);
    return result;
}

int home_leave(const char *cluster, const char *to, struct findings *findings)
{
    AUTO_FREE char *former = home_former_path(cluster);
    struct home_record home;
    int result = -1;

    /* Only this host can go back to the former home, should the restored one be unusable. */
    if (file_exists(former)) {
        finding_fix(findings_error(findings, FINDING_MOVE_IMPOSSIBLE, "/home",
                                   "its restore was cut short, and it has not been served since"),
                    "run vfloom up, and then move it");
        return -1;
    }
    if (home_load(cluster, &home) && home.has_file) {
        free(home.spec.moving_to);
        home.spec.moving_to = xstrdup(to);
        home.spec.off = true;
        result = home_save(&home.spec, findings) < 0 ? -1 : home_stop_server(cluster, findings);
    } else {
        findings_error(findings, FINDING_HOME_FAILED, NULL, "this host has no shared home to move");
    }
    record_clear(&home_record_type, &home);
    return result;
}

int home_arrive(const struct home_spec *spec, struct findings *findings)
{
    AUTO_FREE char *arrival = arrival_path(HOST_FILE_HOME, spec->cluster, NULL),
                   *file = home_file_path(spec->cluster);
    struct home_spec waiting = *spec;
    struct home_record had;
    bool is_copy = home_load(spec->cluster, &had) && had.spec.moving_to;

    record_clear(&home_record_type, &had);
    if (file_exists(file) && !is_copy) {
        findings_error(findings, FINDING_MOVE_IMPOSSIBLE, NULL, "%s exists already", file);
        return -1;
    }
    waiting.off = true;
    waiting.moving_to = HOME_HAS_ARRIVED;
    /* An earlier copy goes first, lest it pass for the home under the new record. */
    if (home_remove(spec->cluster, findings) < 0 || home_save(&waiting, findings) < 0)
        return -1;
    return arrival_take(arrival, file, findings);
}

int home_swap(const char *cluster, const char *arrival, struct findings *findings)
{
    AUTO_FREE char *file = home_file_path(cluster), *former = home_former_path(cluster);

    /* A second name leaves no moment without a home. If that name is taken, an earlier restore was
     * cut short, and the file that it brought must not displace the one that was used. */
    if (file_exists(file) && link(file, former) < 0 && errno != EEXIST)
        return findings_errno(findings, NULL, "cannot set %s aside", file);
    return arrival_take(arrival, file, findings);
}

void home_swap_back(const char *cluster, struct findings *findings)
{
    AUTO_FREE char *file = home_file_path(cluster), *former = home_former_path(cluster);

    /* Until it has stopped, the server may still succeed. */
    if (file_exists(former) && home_stop_server(cluster, findings) == 0 && file_exists(former) &&
        arrival_take(former, file, findings) == 0)
        finding_fix(
            findings_note(findings, FINDING_CHANGE_FAILED, "/home",
                          "the restored one could not be served, so the former one is back"),
            "remove the cause, or choose another backup, and restore it again");
}

static int await_server(const char *cluster, struct findings *findings)
{
    AUTO_FREE char *path = home_status_path(cluster), *unit = home_unit_name(cluster);
    struct deadline deadline = deadline_in(HOME_TOOL_SECONDS);
    bool was_checking = false;

    do {
        AUTO_RECORD(home_status) report = {0};

        record_load(&home_status_type, &report, path);
        if (is_serving(cluster)) {
            step_done("the shared home is served");
            return 0;
        }
        if (report.findings.count) {
            findings_move(findings, &report.findings);
            return -1;
        }
        if (report.checking && !was_checking)
            step_notice("the shared home was not unmounted cleanly, and is being checked");
        was_checking = report.checking;
        if (report.checking)
            deadline = deadline_in(HOME_TOOL_SECONDS);
        step_waiting("%s the shared home", report.checking ? "checking" : "starting");
    } while (deadline_pause(deadline, 0.3));
    findings_error(findings, FINDING_HOME_FAILED, NULL, "%s did not start in time", unit);
    return -1;
}

/* As after a change that was cut short. A server that has failed is started afresh instead. */
static bool is_starting(const char *cluster)
{
    AUTO_FREE char *path = home_status_path(cluster), *unit = home_unit_name(cluster);
    AUTO_RECORD(home_status) report = {0};
    AUTO_RESULT struct process_result result = process_run(
        ARGV("systemctl", "is-active", "--quiet", unit), NULL, deadline_in(HOME_TOOL_SECONDS));

    record_load(&home_status_type, &report, path);
    return result.status == 0 && !report.findings.count;
}

int home_serve(const char *cluster, struct findings *findings)
{
    AUTO_FREE char *unit = home_unit_name(cluster), *program = prefix_path("bin/vfloom-host");
    AUTO_FREE char *final_status = text_format("-pRestartPreventExitStatus=%d", HOME_NEEDS_PERSON);
    struct home_record home;
    int result = home_load(cluster, &home) && !home.has_file
                     ? home_file_system_make(&home.spec, findings)
                     : 0;

    record_clear(&home_record_type, &home);
    if (result < 0 || is_serving(cluster))
        return result;
    if (is_starting(cluster))
        return await_server(cluster, findings);
    /* A unit of its own outlives restarts of the agent. */
    if (home_stop_server(cluster, findings) < 0 ||
        home_run_tool(ARGV("systemd-run", "--quiet", "--collect", "--unit", unit, "--description",
                           "vfloom shared home", "-pRestart=always", "-pRestartSec=3", final_status,
                           "-pStartLimitIntervalSec=0", "-pKillMode=mixed", "-pTimeoutStopSec=300",
                           ("-pBefore=" HOST_GUESTS_UNIT), program, "home", cluster),
                      NULL, "start the shared home", findings) < 0)
        return -1;
    step_detail("started %s", unit);
    return await_server(cluster, findings);
}

int home_remove(const char *cluster, struct findings *findings)
{
    AUTO_FREE char *file = home_file_path(cluster), *record = record_path(cluster);
    AUTO_FREE char *draft = text_format("%s.partial", file),
                   *unproven = home_unproven_path(cluster);
    AUTO_FREE char *former = home_former_path(cluster);
    const char *paths[] = {draft, former, file, unproven, record};

    if (home_stop_server(cluster, findings) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (unlink(paths[i]) == 0)
            (paths[i] == file ? step_done : step_detail)("deleted %s", paths[i]);
        else if (errno != ENOENT)
            return findings_errno(findings, NULL, "cannot delete %s", paths[i]);
    }
    return 0;
}
