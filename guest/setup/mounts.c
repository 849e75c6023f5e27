#include "guest/setup/mounts.h"

#include "agent/shared/base/address.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "guest/setup/modules.h"
#include "guest/setup/tunnel.h"
#include "guest/setup/waiting.h"

#include <limits.h>
#include <mntent.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#define TRIAL_FOLDER "/run/vfloom-trial"

enum {
    MOUNT_SECONDS = 75,
    RETRY_SECONDS = 2,
    CONNECT_SECONDS = 6,
    NFS_PORT = 2049,
};

/* False for the root, which may be listed late and yet hides nothing. */
static bool lies_in(const char *path, const char *folder)
{
    return text_starts_with(path, folder) && path[strlen(folder)] == '/';
}

bool mount_is_visible(const char *table_path, const struct mount_config *mount)
{
    FILE *table = setmntent(table_path, "re");
    const struct mntent *entry;
    bool found = false;

    while (table && (entry = getmntent(table))) {
        if (text_equal(entry->mnt_dir, mount->path))
            found |= text_starts_with(entry->mnt_type, mount->type);
        else if (lies_in(mount->path, entry->mnt_dir))
            found = false;
    }
    if (table)
        endmntent(table);
    return found;
}

static bool is_mounted(const struct mount_config *mount)
{
    return mount_is_visible("/proc/self/mounts", mount);
}

bool mounts_are_in_place(const struct guest_config *config)
{
    for (size_t i = 0; i < config->mount_count; i++) {
        if (!is_mounted(&config->mounts[i]))
            return false;
    }
    return true;
}

uint32_t mount_home_server(const struct mount_config *home)
{
    const char *source = home ? home->source : NULL;
    AUTO_FREE char *server = source ? xstrndup(source, strcspn(source, ":")) : NULL;
    uint32_t address;

    return address_parse(server, &address) ? address : 0;
}

bool mounts_home_answers(const struct guest_config *config)
{
    const struct sockaddr_in server = {.sin_family = AF_INET,
                                       .sin_port = htons(NFS_PORT),
                                       .sin_addr.s_addr =
                                           htonl(mount_home_server(guest_config_home(config)))};
    const struct timeval patience = {.tv_sec = CONNECT_SECONDS};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    return !server.sin_addr.s_addr ||
           (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
            connect(fd, (const struct sockaddr *)&server, sizeof server) == 0);
}

/* The way to a server, through a tunnel or not, can change under a mount. */
static bool lists(const struct guest_config *config, const struct mount_config *mount)
{
    for (const struct mount_config *listed = config->mounts;
         listed < config->mounts + config->mount_count; listed++) {
        if (text_equal(listed->path, mount->path) && text_equal(listed->source, mount->source) &&
            text_equal(listed->type, mount->type) && text_equal(listed->options, mount->options))
            return true;
    }
    return false;
}

static void explain(const struct mount_config *mount, const struct process_result *result,
                    struct findings *findings)
{
    const char *type = mount->type;
    struct finding *finding = findings_error(
        findings, FINDING_MOUNT_FAILED, NULL, "cannot mount %s on %s%s", mount->source, mount->path,
        result->timed_out ? ": the server does not answer" : "");

    finding_evidence_tail(finding, result->errors, 3);
    if (strstr(result->errors, "unknown filesystem type") ||
        strstr(result->errors, "helper program"))
        finding_fix(finding, "give the guest an image that has a client for %s", type);
    else if (mount->home)
        finding_fix(finding,
                    "see that the fabric joins the guest to the adapter of the home's host; "
                    "with a pkey, add the rule that vfloom plan prints; or describe "
                    "home: {shared: false}");
}

/* The kernel would list the mount under another name, so it would never be found in place. */
bool mount_path_is_direct(const char *path, struct findings *findings)
{
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] && path[end] != '/')
            continue;
        AUTO_FREE char *start = xstrndup(path, end);
        char target[PATH_MAX] = {0};

        if (readlink(start, target, sizeof target - 1) < 0)
            continue;
        finding_fix(findings_error(findings, FINDING_MOUNT_FAILED, NULL,
                                   "cannot mount on %s: %s is a symbolic link to %s", path, start,
                                   target),
                    "give the mount a path that has no link in it");
        return false;
    }
    return true;
}

/* On its own path, unless `place` is given. */
static bool mount_one(const struct mount_config *mount, const char *place, struct deadline deadline,
                      struct findings *findings)
{
    const char *path = mount->path, *type = mount->type;
    const char *source = mount->source, *options = mount->options;
    bool is_home = mount->home;
    AUTO_STRINGS struct strings command = {0};
    AUTO_RESULT struct process_result result = {0};

    waiting_for("%s, to mount it on %s", source, path);
    /* A trial must not look at the path, where the former server may be away. */
    if (!place && !mount_path_is_direct(path, findings))
        return false;
    /* On an emulated CPU this can take as long as the server is given. */
    if (text_starts_with(type, "nfs"))
        free(modules_load(ARGV("nfsv4")));
    struct deadline own = waiting_at_most(MOUNT_SECONDS, deadline);
    /* mount.nfs would otherwise take two minutes over a server that refuses. */
    AUTO_FREE char *all_options =
        text_format("%s%s", text_equal(type, "nfs") ? "retry=0," : "", options);

    place = place ? place : path;
    folder_make(place, 0755);
    /* The home's options spell out what mount.nfs would add, so an image need not have it. */
    STRINGS_ADD(&command, "mount", is_home ? "--internal-only" : "--no-mtab", "-t", type, "-o",
                all_options, "--", source, place);
    /* Its host may be starting the home at this moment, or admitting this guest. */
    do {
        process_result_clear(&result);
        result = process_run(strings_vector(&command), NULL, own);
    } while (result.status != 0 && is_home && deadline_pause(own, RETRY_SECONDS));
    if (result.status != 0)
        explain(mount, &result, findings);
    return result.status == 0;
}

static bool is_within_reach(const struct mount_config *mount, bool has_network)
{
    return has_network || text_equal(mount->type, "virtiofs");
}

static bool drops_any(const struct guest_config *config, const struct guest_config *previous)
{
    for (size_t i = 0; i < previous->mount_count; i++) {
        if (!lists(config, &previous->mounts[i]) && is_mounted(&previous->mounts[i]))
            return true;
    }
    return false;
}

static bool prove_new(const struct guest_config *config, const struct guest_config *previous,
                      bool has_network, struct deadline deadline, struct findings *findings)
{
    bool works = true;

    for (size_t i = 0; works && i < config->mount_count; i++) {
        const struct mount_config *mount = &config->mounts[i];

        if (lists(previous, mount))
            continue;
        works = is_within_reach(mount, has_network) &&
                mount_one(mount, TRIAL_FOLDER, deadline, findings);
        umount2(TRIAL_FOLDER, MNT_DETACH);
    }
    rmdir(TRIAL_FOLDER);
    return works;
}

static void unmount_dropped(const struct guest_config *config, const struct guest_config *previous,
                            struct findings *findings)
{
    for (size_t i = previous->mount_count; i-- > 0;) {
        const struct mount_config *mount = &previous->mounts[i];
        const char *path = mount->path;

        if (lists(config, mount) || !is_mounted(mount))
            continue;
        waiting_for("%s to be unmounted", path);
        /* Those who have files open keep them. */
        if (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) < 0)
            findings_errno(findings, NULL, "cannot unmount %s", path);
    }
}

bool mounts_apply(const struct guest_config *config, const struct guest_config *previous,
                  bool has_network, struct deadline deadline, struct findings *findings)
{
    const struct mount_config *home = guest_config_home(config);

    if (home && has_network)
        has_network = tunnel_apply(home, &config->fabric, findings) == 0;
    if (drops_any(config, previous) &&
        !prove_new(config, previous, has_network, deadline, findings)) {
        if (home && has_network)
            tunnel_apply(guest_config_home(previous), &config->fabric, findings);
        return false;
    }
    unmount_dropped(config, previous, findings);
    if (!home)
        tunnel_apply(NULL, &config->fabric, findings);
    for (size_t i = 0; i < config->mount_count; i++) {
        const struct mount_config *mount = &config->mounts[i];

        if (!is_mounted(mount) && is_within_reach(mount, has_network))
            mount_one(mount, NULL, deadline, findings);
    }
    return true;
}
