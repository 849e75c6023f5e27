#include "host/agent/service/guest_down.h"

#include "agent/shared/base/file.h"
#include "host/agent/domain/power.h"
#include "host/agent/service/guest_call.h"
#include "host/agent/service/guest_up.h"
#include "host/agent/service/marks.h"
#include "host/agent/state/step.h"

#include <errno.h>
#include <unistd.h>

/* A guest counts as running until the kernel has unpinned its memory. */
#define FREED_BYTES_A_SECOND 4e9

enum {
    REQUEST_SECONDS = 15,
    SHUTDOWN_SECONDS = 120,
    DEFINITION_LIMIT = 16 << 20,
};

static int find_domain(const struct host *host, const char *cluster, const char *guest,
                       virDomainPtr *domain, struct findings *findings)
{
    const struct domain_view *view = host_guest_domain(host, cluster, guest);

    *domain = view ? virDomainLookupByUUIDString(host->libvirt, view->uuid) : NULL;
    return view && !*domain ? virt_failure(findings, guest, "find the guest") : 0;
}

int guest_stop(const struct host *host, const char *cluster, const char *guest,
               struct findings *findings)
{
    const struct domain_view *view = host_guest_domain(host, cluster, guest);
    AUTO_DOMAIN virDomainPtr domain = NULL;
    AUTO_CLOSE int stream = -1;

    if (!view || !view->running)
        return 0;
    if (find_domain(host, cluster, guest, &domain, findings) < 0)
        return -1;
    if (view->paused)
        virDomainResume(domain);
    /* A guest without logind ignores the power button. */
    AUTO_RECORD(guest_request) request = {.op = xstrdup("start"), .user = xstrdup("root")};
    AUTO_RECORD(guest_reply) reply = {0};

    STRINGS_ADD(&request.argv, "systemctl", "--no-block", "poweroff");
    guest_call(view->live.vsock_cid, &request, &reply, deadline_in(REQUEST_SECONDS), &stream);
    return domain_shut_down(
        domain, guest,
        deadline_in(SHUTDOWN_SECONDS + (double)view->live.memory_bytes / FREED_BYTES_A_SECOND),
        findings);
}

int guest_cut_power(const struct host *host, const char *cluster, const char *guest,
                    struct findings *findings)
{
    AUTO_DOMAIN virDomainPtr domain = NULL;

    if (find_domain(host, cluster, guest, &domain, findings) < 0)
        return -1;
    return domain ? domain_cut_power(domain, guest, findings) : 0;
}

int guest_stop_unless_silent(const struct host *host, const char *cluster, const char *guest,
                             struct findings *findings)
{
    const struct domain_view *view = host_guest_domain(host, cluster, guest);
    struct guest_record answer = {0};
    bool answers = view && !guest_has_mark(cluster, guest, MARK_NEW) &&
                   guest_ask_status(view->live.vsock_cid, false, REQUEST_SECONDS, &answer.state);

    record_clear(&guest_record_type, &answer);
    return (answers ? guest_stop : guest_cut_power)(host, cluster, guest, findings);
}

static int remove_domain(const struct host *host, const char *cluster, const char *guest,
                         struct findings *findings)
{
    const unsigned everything =
        VIR_DOMAIN_UNDEFINE_MANAGED_SAVE | VIR_DOMAIN_UNDEFINE_SNAPSHOTS_METADATA;
    AUTO_DOMAIN virDomainPtr domain = NULL;

    if (find_domain(host, cluster, guest, &domain, findings) < 0)
        return -1;
    if (!domain)
        return 0;
    bool persistent = virDomainIsPersistent(domain) == 1;

    if (domain_cut_power(domain, guest, findings) < 0)
        return -1;
    if (persistent && virDomainUndefineFlags(domain, everything) < 0)
        return virt_failure(findings, guest, "undefine the guest");
    step_detail("undefined %s", virDomainGetName(domain));
    return 0;
}

static int return_adopted_name(const struct host *host, const char *cluster, const char *guest,
                               struct findings *findings)
{
    AUTO_FREE char *path = guest_adopted_path(cluster, guest);
    AUTO_FREE char *name = guest_domain_name(cluster, guest);
    AUTO_FREE char *xml = file_read(path, DEFINITION_LIMIT, NULL);
    const struct domain_view *present = domain_views_find(&host->domains, name);

    if (!xml)
        return errno == ENOENT ? 0 : findings_errno(findings, guest, "cannot read %s", path);
    if (present && !domain_is_ours(present))
        return 0;

    AUTO_DOMAIN virDomainPtr domain = virDomainDefineXML(host->libvirt, xml);

    if (!domain)
        return virt_failure(findings, guest, "define the domain kept in %s again", path);
    step_done("defined the foreign domain %s again", name);
    return 0;
}

int guest_retire(struct host *host, const struct cluster_spec *cluster, struct guest_record *guest,
                 struct findings *findings)
{
    if (remove_domain(host, cluster->name, guest->spec.name, findings) < 0)
        return -1;
    guest_vfs_release(host, cluster, guest, findings);
    return host_save(host, findings);
}

int guest_remove(struct host *host, struct cluster_record *cluster, struct guest_record *guest,
                 struct findings *findings)
{
    const char *name = guest->spec.name;
    AUTO_FREE char *folder = guest_folder(cluster->spec.name, name);

    if (return_adopted_name(host, cluster->spec.name, name, findings) < 0)
        return -1;
    if (file_exists(folder)) {
        if (folder_remove(folder) < 0)
            return findings_errno(findings, name, "cannot delete %s", folder);
        step_done("removed %s", name);
    }
    record_remove(&guest_record_type, cluster->guests, &cluster->guest_count, guest);
    return host_save(host, findings);
}
