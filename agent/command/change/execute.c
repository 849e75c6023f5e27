#include "agent/command/change/execute.h"

#include "agent/command/change/scheduler.h"
#include "agent/command/change/ssh_key.h"
#include "agent/command/move/move.h"
#include "agent/command/target/keepalive.h"
#include "agent/shared/base/parallel.h"
#include "agent/shared/base/progress.h"

#include <stdatomic.h>

struct round {
    const struct plan *plan;
    struct host_link *links;
    unsigned boot_seconds;
    const struct ssh_key *ssh_key;
    struct findings *findings; /* one list for each host */
    void (*step)(const struct round *round, size_t host);
    size_t count; /* of the hosts that have work */
    atomic_size_t done;
};

static struct stage_request stage_request(const struct round *round, size_t host, char *stage)
{
    return (struct stage_request){.op = stage,
                                  .name = round->plan->site->description->name,
                                  .order = round->plan->hosts[host].order,
                                  .boot_seconds = round->boot_seconds};
}

static void ask(const struct round *round, size_t host, struct stage_request request)
{
    host_link_stage(&round->links[host], request, STAGE_SILENCE_SECONDS, &round->findings[host]);
}

static void prove(const struct round *round, size_t host)
{
    if (round->plan->hosts[host].order.guest_count ||
        round->plan->hosts[host].order.departure_count)
        ask(round, host, stage_request(round, host, "prove"));
}

static void send_images(const struct round *round, size_t host)
{
    const struct image_set *images = &round->plan->site->images;

    for (const struct image_file *file = images->files; file < images->files + images->file_count;
         file++) {
        if (strings_contain(&round->plan->hosts[host].send, file->sha256) &&
            host_link_store(&round->links[host], file->path, file->sha256, &round->findings[host]) <
                0)
            return;
    }
}

static void stop(const struct round *round, size_t host)
{
    const struct host_order *order = &round->plan->hosts[host].order;

    if (order->stop.count || order->remove.count || order->wipe.count || order->stay.count ||
        order->drain)
        ask(round, host, stage_request(round, host, "stop"));
}

static struct stage_request apply_request(const struct round *round, size_t host)
{
    const struct plan *plan = round->plan;
    struct stage_request request = stage_request(round, host, "apply");

    if (plan->peers) {
        request.settings = plan->settings;
        request.settings.hosts = plan->hosts_meanwhile;
        request.peers = plan->peers;
        request.peer_count = plan->site->description->guest_count;
        request.digest = (char *)plan->digest;
        request.ssh_key = *round->ssh_key;
    }
    return request;
}

static void apply(const struct round *round, size_t host)
{
    const struct host_order *order = &round->plan->hosts[host].order;

    if (round->plan->peers || order->guest_count || order->home.cluster)
        ask(round, host, apply_request(round, host));
}

static void pause_jobs(const struct round *round, size_t host)
{
    ask(round, host, stage_request(round, host, "pause"));
}

static void leave(const struct round *round, size_t host)
{
    ask(round, host, stage_request(round, host, "leave"));
}

static void call_off_suspension(const struct round *round, size_t host)
{
    const struct site *site = round->plan->site;
    struct stage_request request = stage_request(round, host, "apply");
    AUTO_FREE struct guest_spec *guests = NULL;

    for (size_t i = 0; i < request.order.departure_count; i++)
        *APPEND(guests, request.order.guest_count) =
            cluster_find_guest(site_cluster(site, &site->hosts[host]),
                               request.order.departures[i].guest)
                ->spec;
    request.order.guests = guests;
    ask(round, host, request);
}

static void release(const struct round *round, size_t host)
{
    struct stage_request request = stage_request(round, host, "release");

    request.hosts = round->plan->settings.hosts;
    ask(round, host, request);
}

static void take_step(void *context, size_t host)
{
    struct round *round = context;

    if (!round->plan->hosts[host].has_work)
        return;
    if (!findings_failed(&round->findings[host]))
        round->step(round, host);
    progress_update("%zu of %zu hosts are done with this step", ++round->done, round->count);
}

/* Leaves out the hosts that have failed. Returns whether none has. */
static bool on_all_hosts(struct round *round, void (*step)(const struct round *, size_t))
{
    size_t host_count = round->plan->site->host_count;

    round->step = step;
    round->done = 0;
    parallel_for(host_count, PARALLEL_DEFAULT_FAN_OUT, take_step, round);
    progress_clear();
    for (size_t i = 0; i < host_count; i++) {
        if (findings_failed(&round->findings[i]))
            return false;
    }
    return true;
}

static void report_spared(const struct plan *plan, struct findings *findings)
{
    for (const struct change *change = plan->changes; change < plan->changes + plan->change_count;
         change++) {
        if (change->action == ACTION_REMOVE || change->action == ACTION_REMOVE_HOME ||
            change->action == ACTION_KEEP_HOME)
            finding_fix(findings_note(findings, FINDING_CHANGE_FAILED,
                                      change->guest ? change->guest : "/home",
                                      "its files are still there, because another step failed"),
                        "remove that cause and run the command again; or undo the edit, and run: "
                        "vfloom up");
    }
}

/* No guest is saved before all have paused their jobs, and a job cannot run with a part missing. */
static bool suspend(struct round *round, struct findings *findings)
{
    if (on_all_hosts(round, pause_jobs) && on_all_hosts(round, leave))
        return true;
    for (size_t i = 0; i < round->plan->site->host_count; i++)
        findings_move(findings, &round->findings[i]);
    if (on_all_hosts(round, call_off_suspension))
        finding_fix(findings_note(findings, FINDING_CHANGE_FAILED, NULL,
                                  "the cluster was not suspended, and runs on"),
                    "remove the cause, and run the command again");
    return false;
}

static bool suspends(const struct plan *plan)
{
    for (size_t i = 0; i < plan->site->host_count; i++) {
        if (plan->hosts[i].order.departure_count)
            return true;
    }
    return false;
}

/* Only once no guest has the home mounted. If it fails, the guests still start again. */
static bool swap_home(const struct round *round, bool all_stopped, struct findings *findings)
{
    for (size_t i = 0; i < round->plan->site->host_count; i++) {
        if (round->plan->hosts[i].order.restore_home)
            return all_stopped &&
                   host_link_stage(&round->links[i], stage_request(round, i, "swap-home"),
                                   STAGE_SILENCE_SECONDS, findings) == 0;
    }
    return true;
}

static bool run_stages(struct round *round, struct findings *findings)
{
    const struct plan *plan = round->plan;

    if (!on_all_hosts(round, prove) || moves_prove(plan, round->links, findings) < 0)
        return false;
    if (suspends(plan))
        return suspend(round, findings) && on_all_hosts(round, release);
    if (!on_all_hosts(round, send_images) || moves_copy_ahead(plan, round->links, findings) < 0)
        return false;
    scheduler_drain(plan, round->links, findings);
    bool stopped = on_all_hosts(round, stop);
    bool swapped = swap_home(round, stopped, findings);
    bool moved = (stopped || !plan->move_count) &&
                 moves_make(plan, round->links, apply_request(round, 0), findings) == 0;
    /* A host that fails must not leave the guests that were stopped on the others off. */
    bool applied =
        (moved || !plan->relocation.only_places) && on_all_hosts(round, apply) && moved && swapped;

    scheduler_resume(plan, round->links, findings);
    if (!applied)
        report_spared(plan, findings);
    return applied && on_all_hosts(round, release);
}

int plan_execute(const struct plan *plan, struct survey *survey, unsigned boot_seconds,
                 struct findings *findings)
{
    size_t host_count = plan->site->host_count;
    bool configures = plan->peers && plan->change_count;
    AUTO_RECORD(ssh_key) ssh_key = {0};
    AUTO_FREE struct findings *each = xcalloc(host_count, sizeof *each);
    struct round round = {.plan = plan,
                          .links = survey->links,
                          .boot_seconds = boot_seconds,
                          .ssh_key = &ssh_key,
                          .findings = each};
    AUTO_KEEPALIVE *keepalive = keepalive_start(survey->links, host_count, KEEPALIVE_SECONDS);

    if (configures && ssh_key_obtain(survey, &ssh_key, findings) < 0)
        return -1;
    for (size_t i = 0; i < host_count; i++)
        round.count += plan->hosts[i].has_work;
    bool succeeded = run_stages(&round, findings);

    for (size_t i = 0; i < host_count; i++)
        findings_move(findings, &each[i]);
    return succeeded ? 0 : -1;
}
