#include "guest/setup/slurm.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "agent/shared/stream/node.h"
#include "guest/setup/files.h"
#include "guest/setup/waiting.h"

#include <ctype.h>
#include <pwd.h>
#include <unistd.h>

#define SLURM_CONF "/etc/slurm/slurm.conf"
#define CGROUP_CONF "/etc/slurm/cgroup.conf"
#define SITE_CONF "/etc/slurm/site.conf"
#define ABSENCE_CONF "/etc/slurm/absence.conf"
#define MUNGE_KEY "/etc/munge/munge.key"
#define CGROUPS_OFF "CgroupPlugin=disabled\n"
#define NOBODY_AWAY "# vfloom writes here while a guest is being moved or suspended.\n"
#define HEADER "# Rewritten by vfloom up. Put your own settings in " SITE_CONF ", on every guest.\n"

enum {
    FILE_LIMIT = 16 << 20,
    MUNGE_KEY_LEAST = 32,
    KERNEL_MIB = 96,
};

static const char fixed_settings[] =
    "SlurmUser=slurm\n"
    "AuthType=auth/munge\n"
    "StateSaveLocation=/var/lib/slurm/slurmctld\n"
    "SlurmdSpoolDir=/var/lib/slurm/slurmd\n"
    "SlurmctldPidFile=/run/slurmctld/slurmctld.pid\n"
    "SlurmdPidFile=/run/slurm/slurmd.pid\n"
    "MailProg=/bin/true\n"
    "MpiDefault=pmi2\n"
    "ProctrackType=proctrack/linuxproc\n"
    "TaskPlugin=task/affinity\n"
    "SelectType=select/cons_tres\n"
    "SelectTypeParameters=CR_Core\n"
    "MessageTimeout=30\n"
    "ReturnToService=2\n"
    "# Jobs get slurmd's limits, which are high, rather than those of whoever submits them.\n"
    "PropagateResourceLimitsExcept=MEMLOCK,NOFILE\n"
    "TaskProlog=" GUEST_PREFIX "/libexec/vfloom/slurm-task-prolog\n"
    "HealthCheckProgram=" GUEST_PREFIX "/libexec/vfloom/slurm-health\n"
    "HealthCheckInterval=120\n"
    "PartitionName=all Nodes=ALL Default=YES MaxTime=INFINITE State=UP\n"
    "Include " SITE_CONF "\n"
    "Include " ABSENCE_CONF "\n";

/* slurm.conf has no quoting. */
static bool is_name(const char *text)
{
    for (const char *letter = text; letter && *letter; letter++) {
        if (!isalnum((unsigned char)*letter) && !strchr("-_.", *letter))
            return false;
    }
    return text && *text;
}

static const char *controller_of(const struct guest_config *config)
{
    return config->peer_count ? config->peers[0].name : NULL;
}

bool slurm_is_controller(const struct guest_config *config)
{
    return text_equal(controller_of(config), config->name);
}

/* Slurm drains a node that shows less than this, and the kernel keeps some for itself. */
static long long usable_mib(uint64_t memory_bytes)
{
    long long mib = (long long)(memory_bytes >> 20), usable = mib - mib / 16 - KERNEL_MIB;

    return usable > 0 ? usable : 1;
}

char *slurm_configuration(const struct guest_config *config)
{
    const char *cluster = config->cluster;
    AUTO_STRINGS struct strings lines = {0};

    if (!is_name(cluster) || !is_name(controller_of(config)))
        return NULL;
    strings_addf(&lines, HEADER "ClusterName=%s\nSlurmctldHost=%s", cluster, controller_of(config));
    for (size_t i = 0; i < config->peer_count; i++) {
        const struct peer *peer = &config->peers[i];

        if (!is_name(peer->name) || peer->cpus < 1)
            return NULL;
        AUTO_FREE char *shape =
            peer->topology.sockets
                ? text_format(" Sockets=%u CoresPerSocket=%u ThreadsPerCore=%u",
                              peer->topology.sockets, peer->topology.cores, peer->topology.threads)
                : xstrdup("");

        strings_addf(&lines, "NodeName=%s CPUs=%u%s RealMemory=%lld", peer->name, peer->cpus, shape,
                     usable_mib(peer->memory_bytes));
    }
    strings_add(&lines, fixed_settings);
    return strings_join(&lines, "\n");
}

const char *slurm_cgroup_settings(const char *version)
{
    const char *number = version + strcspn(version, "0123456789");
    char *rest;
    unsigned long year = strtoul(number, &rest, 10),
                  month = *rest ? strtoul(rest + 1, NULL, 10) : 0;
    unsigned long release = year * 100 + month;

    /* The cgroup plugin asks systemd through D-Bus, which an image need not have. */
    if (release == 0 || release >= 2405)
        return CGROUPS_OFF;
    return release >= 2205 ? "IgnoreSystemd=yes\n" : "CgroupAutomount=no\n";
}

static void write_cgroup_settings(struct deadline deadline, struct findings *findings)
{
    AUTO_FREE char *present = file_read(CGROUP_CONF, FILE_LIMIT, NULL);

    if (present && !text_equal(present, CGROUPS_OFF))
        return;
    AUTO_RESULT struct process_result version =
        process_run(ARGV("/usr/sbin/slurmd", "-V"), NULL, deadline);

    files_update(CGROUP_CONF, slurm_cgroup_settings(version.output), 0644, findings);
}

static bool control(const char *verb, const char *service, struct deadline deadline,
                    struct findings *findings)
{
    waiting_for("%s to %s", service, verb);
    AUTO_RESULT struct process_result result =
        process_run(ARGV("systemctl", verb, service), NULL, deadline);

    if (result.status == 0)
        return true;
    AUTO_RESULT struct process_result log = process_run(
        ARGV("journalctl", "--output=cat", "--lines=8", "--unit", service), NULL, deadline_in(10));
    struct finding *finding =
        findings_error(findings, FINDING_SCHEDULER_FAILED, NULL, "cannot %s %s", verb, service);

    finding_evidence_tail(finding, *log.output ? log.output : result.errors, 8);
    return false;
}

static void start(const struct guest_config *config, struct deadline deadline,
                  struct findings *findings)
{
    AUTO_FREE char *configuration = slurm_configuration(config);
    const char *secret = config->secret;
    const struct passwd *munge = getpwnam("munge");

    if (!configuration || !secret || strlen(secret) < MUNGE_KEY_LEAST) {
        findings_error(findings, FINDING_AGENT_MISMATCH, NULL,
                       "the configuration lacks what Slurm needs");
        return;
    }
    if (!munge || !file_exists("/usr/sbin/slurmd")) {
        finding_fix(
            findings_error(findings, FINDING_SCHEDULER_FAILED, NULL,
                           "the guest's image has no Slurm"),
            "install munge, slurmd, slurmctld and slurm-client in it, or use the appliance");
        return;
    }
    /* The next attempt would find the files right, and so leave the daemons on the old ones. */
    if (deadline_passed(deadline)) {
        findings_error(findings, FINDING_SCHEDULER_FAILED, NULL, "no time was left to start Slurm");
        return;
    }
    bool controls = slurm_is_controller(config);
    bool new_key = files_update(MUNGE_KEY, secret, 0400, findings);
    bool changed = files_update(SLURM_CONF, configuration, 0644, findings);

    if (chown(MUNGE_KEY, munge->pw_uid, munge->pw_gid) < 0)
        findings_errno(findings, NULL, "cannot give %s to munge", MUNGE_KEY);
    if (!file_exists(SITE_CONF))
        files_update(SITE_CONF, "# Your own settings. Slurm complains of an empty file.\n", 0644,
                     findings);
    if (!file_exists(ABSENCE_CONF))
        files_update(ABSENCE_CONF, NOBODY_AWAY, 0644, findings);
    write_cgroup_settings(deadline, findings);
    /* Running jobs outlive a restart. */
    const char *verb = changed ? "restart" : "start";

    if (control(new_key ? "restart" : "start", "munge", deadline, findings) &&
        (!(controls || changed) ||
         control(controls ? verb : "stop", "slurmctld", deadline, findings)))
        control(verb, "slurmd", deadline, findings);
}

static void stop(struct deadline deadline, struct findings *findings)
{
    AUTO_FREE char *present = file_read(SLURM_CONF, FILE_LIMIT, NULL);

    if (present && text_starts_with(present, HEADER) &&
        control("stop", "slurmd", deadline, findings) &&
        control("stop", "slurmctld", deadline, findings) &&
        control("stop", "munge", deadline, findings)) {
        unlink(MUNGE_KEY);
        unlink(SLURM_CONF);
    }
}

void slurm_apply(const struct guest_config *config, struct deadline deadline,
                 struct findings *findings)
{
    if (text_equal(config->scheduler, "slurm"))
        start(config, deadline, findings);
    else
        stop(deadline, findings);
}

/* A restart also gives every node its full time to answer again. */
bool slurm_excuse_silence(bool excuses, struct deadline deadline)
{
    AUTO_FINDINGS struct findings findings = {0};

    if (files_update(ABSENCE_CONF, excuses ? "SlurmdTimeout=0\n" : NOBODY_AWAY, 0644, &findings))
        control("try-restart", "slurmctld", deadline, &findings);
    return !findings_failed(&findings);
}
