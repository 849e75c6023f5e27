#include "host/agent/home/server.h"

#include "agent/data/cluster/model.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "agent/shared/finding/conclude.h"
#include "host/agent/home/exports.h"
#include "host/agent/home/file_system.h"
#include "host/agent/home/network.h"
#include "host/agent/home/store.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <unistd.h>

#define PRIVATE_FOLDER "/run/vfloom/home"
#define NFSD_FOLDER PRIVATE_FOLDER "/nfsd"

enum {
    WATCH_MS = 5000,
    RECORD_WATCH = CACHE_COUNT, /* follows the caches' channels */
};

static volatile sig_atomic_t told_to_stop;

static void note_stop(int number)
{
    told_to_stop = number;
}

static void tell_agent(int status, struct home_status report)
{
    AUTO_JSON json_t *json = record_to_json(&home_status_type, &report);

    if (ftruncate(status, 0) == 0 && lseek(status, 0, SEEK_SET) == 0)
        json_dumpfd(json, status, 0);
}

static int check_files(const char *cluster, int status, struct findings *findings)
{
    if (!home_file_system_is_doubtful(cluster))
        return 0;
    fputs("checking the file system, which was not unmounted cleanly\n", stderr);
    tell_agent(status, (struct home_status){.checking = true});
    int result = home_file_system_check(cluster, findings);

    tell_agent(status, (struct home_status){0});
    return result;
}

static int mount_files(const struct home_spec *spec, struct findings *findings)
{
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        folder_make(PRIVATE_FOLDER, 0700) < 0 ||
        mount("home", PRIVATE_FOLDER, "tmpfs", 0, NULL) < 0 ||
        folder_make(EXPORTED_FOLDER, 0700) < 0 || folder_make(NFSD_FOLDER, 0700) < 0)
        return findings_errno(findings, NULL, "cannot make a mount namespace");
    /* nfsd would otherwise strike the host's own NFS server from rpcbind's list. */
    mount("/dev/null", "/run/rpcbind.sock", NULL, MS_BIND, NULL);
    return home_file_system_mount(spec, EXPORTED_FOLDER, findings);
}

static int start_nfsd(struct pollfd *channels, struct findings *findings)
{
    /* A short lease bounds how long a guest that has vanished keeps others from its files. */
    static const char *const settings[][2] = {
        {"versions", "-2 -3 +4\n"}, {"nfsv4leasetime", "30\n"}, {"nfsv4gracetime", "10\n"},
        {"portlist", "tcp 2049\n"}, {"threads", "16\n"},
    };

    if (mount("nfsd", NFSD_FOLDER, "nfsd", 0, NULL) < 0)
        return findings_errno(findings, NULL, "cannot load the kernel's NFS server");
    for (size_t i = 0; i < CACHE_COUNT; i++) {
        AUTO_FREE char *path = text_format("/proc/self/net/rpc/%s/channel", export_cache_names[i]);

        channels[i] = (struct pollfd){.fd = open(path, O_RDWR | O_CLOEXEC), .events = POLLIN};
        if (channels[i].fd < 0)
            return findings_errno(findings, NULL, "cannot open %s", path);
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (attribute_write(settings[i][1], NFSD_FOLDER "/%s", settings[i][0]) < 0)
            return findings_errno(findings, NULL, "cannot set the NFS server's %s", settings[i][0]);
    }
    /* No record of clients is kept, so none could reclaim a lock during the grace period. */
    attribute_write("Y\n", NFSD_FOLDER "/v4_end_grace");
    return 0;
}

static void answer(const struct home_spec *spec, enum export_cache cache, int channel)
{
    char question[8192] = {0};

    if (read(channel, question, sizeof question - 1) <= 0)
        return;
    AUTO_FREE char *line = exports_answer(cache, question, &spec->clients, time(NULL));

    if (line && write(channel, line, strlen(line)) < 0)
        fprintf(stderr, "the kernel refused an answer (%s): %s", strerror(errno), line);
}

/* Guests come and go while the server runs. */
static void follow_record(struct home_spec *spec, struct home_network *network, int changes)
{
    char events[4096];
    struct home_record home;

    while (read(changes, events, sizeof events) > 0)
        continue;
    if (home_load(spec->cluster, &home)) {
        strings_clear(&spec->clients);
        strings_extend(&spec->clients, strings_vector(&home.spec.clients));
    }
    record_clear(&home_record_type, &home);
    home_network_admit(network, spec);
}

static int drop_former(const char *cluster, struct findings *findings)
{
    AUTO_FREE char *path = home_former_path(cluster);

    if (file_exists(path) && (unlink(path) < 0 || file_sync_parent(path) < 0))
        return findings_errno(findings, NULL, "cannot delete %s", path);
    return 0;
}

static void serve(struct home_spec *spec, struct home_network *network, int status,
                  struct findings *findings)
{
    AUTO_CLOSE int changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    struct pollfd watches[] = {[RECORD_WATCH] = {.fd = changes, .events = POLLIN}};

    if (inotify_add_watch(changes, HOST_HOMES_FOLDER, IN_MOVED_TO) < 0) {
        findings_errno(findings, NULL, "cannot watch " HOST_HOMES_FOLDER);
        return;
    }
    if (start_nfsd(watches, findings) < 0)
        return;
    follow_record(spec, network, changes);
    bool is_ready = drop_former(spec->cluster, findings) == 0;

    if (is_ready)
        flock(status, LOCK_EX);
    /* The interface goes with the adapter's driver; systemd then starts the server again. */
    while (is_ready && !told_to_stop && home_network_is_joined(network)) {
        if (poll(watches, COUNT_OF(watches), WATCH_MS) <= 0)
            continue;
        if (watches[RECORD_WATCH].revents)
            follow_record(spec, network, changes);
        for (size_t i = 0; i < CACHE_COUNT; i++) {
            if (watches[i].revents)
                answer(spec, i, watches[i].fd);
        }
    }
    attribute_write("0\n", NFSD_FOLDER "/threads");
}

/* Returns false if trying again could not help. */
static bool run_server(struct home_spec *spec, int status, struct findings *findings)
{
    AUTO_FREE char *unproven = home_unproven_path(spec->cluster);
    struct home_network network = HOME_NETWORK_NONE;

    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_stop}, NULL);
    if (check_files(spec->cluster, status, findings) < 0)
        return false;
    if (home_network_join(&network, spec, file_exists(unproven), findings) == 0) {
        unlink(unproven);
        if (mount_files(spec, findings) == 0)
            serve(spec, &network, status, findings);
        umount(EXPORTED_FOLDER);
    }
    home_network_leave(&network, findings);
    return !findings_find(findings, FINDING_IDENTITY_TAKEN);
}

int command_home(int argc, char **argv)
{
    const struct usage usage = {
        .command = "vfloom-host home",
        .operands = "CLUSTER",
        .summary = "Serves a cluster's shared home to its guests. The host agent starts this.",
        .example = "journalctl -u vfloom-home-physics",
        .options = (const struct option_spec[]){{0}},
    };
    AUTO_FINDINGS struct findings findings = {0};
    struct home_record home;

    if (options_parse(&usage, argc, argv) != 1)
        usage_error(usage.command, "it needs the name of one cluster");
    AUTO_FREE char *path = home_status_path(argv[0]);
    bool startable = home_load(argv[0], &home) && !home.serving && !home.spec.off;
    AUTO_CLOSE int status =
        startable ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;

    bool may_retry = status < 0 || run_server(&home.spec, status, &findings);

    if (status < 0)
        findings_error(&findings, FINDING_HOME_FAILED, NULL,
                       "this host has no home of cluster %s that waits to be served", argv[0]);
    if (findings.count && status >= 0)
        tell_agent(status, (struct home_status){.findings = findings});
    record_clear(&home_record_type, &home);
    int result = findings_conclude(&findings, false, NULL);

    return may_retry ? result : HOME_NEEDS_PERSON;
}
