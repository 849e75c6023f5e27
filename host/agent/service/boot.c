#include "host/agent/service/boot.h"

#include "agent/data/protocol/guest_protocol.h"
#include "agent/shared/base/parallel.h"
#include "agent/shared/base/text.h"
#include "host/agent/service/console.h"
#include "host/agent/service/guest_call.h"
#include "host/agent/service/guest_config.h"
#include "host/agent/service/marks.h"
#include "host/agent/state/step.h"

#include <errno.h>

enum {
    PROBE_SECONDS = 5,
    CONSOLE_LINES = 15,
};

/* Why the guest will never answer, or NULL if it still may. */
static const char *boot_failure(virDomainPtr domain, const struct booting_guest *guest,
                                enum finding_id *id)
{
    AUTO_FREE char *console =
        guest->changed ? console_read_log(guest->cluster, guest->name) : xstrdup("");
    int state = VIR_DOMAIN_SHUTOFF, reason = 0;

    virDomainGetState(domain, &state, &reason, 0);
    if (state == VIR_DOMAIN_PAUSED && reason == VIR_DOMAIN_PAUSED_IOERROR) {
        *id = FINDING_DISK_SHORT;
        return "QEMU paused it, because the host could not write to its disk";
    }
    if (state == VIR_DOMAIN_SHUTOFF || state == VIR_DOMAIN_CRASHED)
        return "it stopped before its agent answered";
    if (strstr(console, "No bootable device"))
        return "the BIOS found nothing to boot on its disk";
    return strstr(console, "Kernel panic - not syncing") ? "its kernel panicked" : NULL;
}

static bool await_answer(const struct host *host, const struct domain_view *view,
                         struct booting_guest *guest, unsigned boot_seconds,
                         struct guest_state *state)
{
    AUTO_DOMAIN virDomainPtr domain = virDomainLookupByName(host->libvirt, view->name);
    AUTO_FREE char *late = text_format("its agent did not answer within %u s", boot_seconds);
    struct deadline deadline = deadline_in(boot_seconds);
    enum finding_id id = FINDING_GUEST_BOOT_FAILED;
    const char *failure = NULL;

    while (!failure) {
        if (guest_ask_status(view->live.vsock_cid, false, PROBE_SECONDS, state))
            return true;
        step_waiting("waiting for %s to boot", guest->name);
        failure = boot_failure(domain, guest, &id);
        if (!failure && !deadline_pause(deadline, 1))
            failure = late;
    }

    AUTO_FREE char *console = console_read_log(guest->cluster, guest->name);

    finding_evidence_tail(findings_error(&guest->findings, id, guest->name, "%s", failure), console,
                          CONSOLE_LINES);
    return false;
}

static void configure(const struct domain_view *view, struct booting_guest *guest,
                      const struct guest_record *answer)
{
    AUTO_RECORD(guest_config) config = {0};

    if (!guest_config_load(guest->cluster, guest->name, &config)) {
        findings_error(&guest->findings, FINDING_GUEST_DRIFTED, guest->name,
                       "the host has no configuration for it");
        return;
    }
    if (!guest->changed && !answer->state.released && !answer->state.unset_rails &&
        text_equal(answer->state.config_id, config.id))
        return;
    const struct mount_config *home = guest_config_home(&config);

    if (home && home->tunnel.private_key && !guest_can(answer, GUEST_TAKES_TUNNEL)) {
        finding_fix(findings_error(&guest->findings, FINDING_AGENT_MISMATCH, guest->name,
                                   "the shared home is behind a tunnel, and the guest's %s",
                                   guest_can(answer, GUEST_PROVES_CHANGES)
                                       ? "kernel has no WireGuard"
                                       : "agent is too old for one"),
                    "%s",
                    guest_can(answer, GUEST_PROVES_CHANGES)
                        ? "use an image whose kernel has it, or give the fabric a vlan or pkey"
                        : "run: vfloom restart");
        return;
    }
    if (guest_set_mark(guest->cluster, guest->name, MARK_NEW, false, &guest->findings) < 0)
        return;
    step_waiting("configuring %s", guest->name);

    const struct guest_request request = {.op = "configure", .config = config};
    AUTO_RECORD(guest_reply) reply = {0};

    if (guest_call_slow(view->live.vsock_cid, guest->name, request, &reply,
                        GUEST_CONFIGURE_SECONDS) < 0)
        finding_fix(findings_error(&guest->findings, FINDING_NODE_UNREACHABLE, guest->name,
                                   "its agent did not finish configuring it: %s", strerror(errno)),
                    "run the command again, or: vfloom restart %s", guest->name);
    else if (guest_reply_findings(&reply, guest->name, &guest->findings) == 0)
        step_notice("%s is ready", guest->name);
}

/* Its jobs were paused for a move, or to suspend it. */
static void let_jobs_go_on(const struct domain_view *view, struct booting_guest *guest)
{
    const struct guest_request request = {.op = "regain"};
    AUTO_RECORD(guest_reply) reply = {0};

    if (guest_call_slow(view->live.vsock_cid, guest->name, request, &reply, GUEST_RELEASE_SECONDS) <
        0)
        findings_error(&guest->findings, FINDING_MOVE_UNFINISHED, guest->name,
                       "its jobs are still paused, because its agent did not answer: %s",
                       strerror(errno));
    else if (guest_reply_findings(&reply, guest->name, &guest->findings) == 0)
        step_done("the jobs in %s go on", guest->name);
}

struct vigil {
    const struct host *host;
    struct booting_guest *guests;
    unsigned boot_seconds;
};

static void await_one(void *context, size_t index)
{
    const struct vigil *vigil = context;
    struct booting_guest *guest = &vigil->guests[index];
    const struct domain_view *view = host_guest_domain(vigil->host, guest->cluster, guest->name);

    if (!view) {
        findings_error(&guest->findings, FINDING_GUEST_DOWN, guest->name, "its domain has gone");
        return;
    }
    struct guest_record answer = {0};

    guest->answered = await_answer(vigil->host, view, guest, vigil->boot_seconds, &answer.state);
    if (guest->answered)
        configure(view, guest, &answer);
    if (answer.state.released && !findings_failed(&guest->findings))
        let_jobs_go_on(view, guest);
    record_clear(&guest_record_type, &answer);
}

void guests_await(const struct host *host, struct booting_guest *guests, size_t count,
                  unsigned boot_seconds, struct findings *findings)
{
    parallel_for(count, PARALLEL_DEFAULT_FAN_OUT, await_one,
                 &(struct vigil){host, guests, boot_seconds});
    for (size_t i = 0; i < count; i++)
        findings_move(findings, &guests[i].findings);
}
