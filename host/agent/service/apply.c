#include "host/agent/service/apply.h"

#include "agent/data/protocol/capabilities.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/parallel.h"
#include "agent/shared/base/text.h"
#include "host/agent/adapter/scan.h"
#include "host/agent/domain/memory.h"
#include "host/agent/home/store.h"
#include "host/agent/service/arrival.h"
#include "host/agent/service/boot.h"
#include "host/agent/service/departure.h"
#include "host/agent/service/from_backup.h"
#include "host/agent/service/guest_config.h"
#include "host/agent/service/guest_down.h"
#include "host/agent/service/guest_up.h"
#include "host/agent/service/home.h"
#include "host/agent/service/marks.h"
#include "host/agent/service/rebuild.h"
#include "host/agent/service/shutdown.h"
#include "host/agent/service/tidy.h"
#include "host/agent/state/names.h"
#include "host/agent/state/saved_memory.h"

struct change {
    struct host *host;
    const struct stage_request *request;
    const char *name; /* of the cluster */
    struct findings *findings;
};

/* The name of a field that could not be used safely, or NULL. */
static const char *unsafe_field(const struct stage_request *request)
{
    const struct host_order *order = &request->order;

    if (!name_is_safe(request->name) || strchr(request->name, '.'))
        return "name";
    if (request->settings.name && (!text_equal(request->settings.name, request->name) ||
                                   !request->peer_count || !request->digest))
        return "cluster";
    for (size_t i = 0; i < order->guest_count; i++) {
        if (!guest_spec_is_safe(&order->guests[i]))
            return "guests";
    }
    for (size_t i = 0; i < order->further_pool_count; i++) {
        if (!name_is_safe(order->further_pools[i].adapter))
            return "further_pools";
    }
    for (size_t i = 0; i < order->arrival_count; i++) {
        if (order->arrivals[i].run.tools && !sha256_is_safe(order->arrivals[i].run.tools))
            return "arrivals";
    }
    if (order->home.cluster &&
        (!text_equal(order->home.cluster, request->name) || !name_is_safe(order->home.adapter)))
        return "home";
    return NULL;
}

static struct cluster_record *recorded_cluster(const struct change *change)
{
    const struct journal *journal = &change->host->journal;

    return clusters_find(journal->clusters, journal->cluster_count, change->name);
}

static bool is_to_run(const struct change *change, const char *guest)
{
    for (size_t i = 0; i < change->request->order.guest_count; i++) {
        if (text_equal(change->request->order.guests[i].name, guest))
            return true;
    }
    return false;
}

static void prove(const struct change *change)
{
    for (size_t i = 0; i < change->request->order.guest_count; i++)
        guest_check_folders(&change->request->order.guests[i], change->findings);
    for (size_t i = 0; i < change->request->order.arrival_count; i++) {
        if (change->request->order.arrivals[i].with_memory)
            host_can_restore(change->host->libvirt, &change->request->order.arrivals[i],
                             change->findings);
    }
    departures_prove(change->host, change->request, change->findings);
}

struct stopping {
    const struct change *change;
    struct findings *findings; /* one list for each recorded guest */
};

static void stop_one(void *context, size_t index)
{
    const struct stopping *stopping = context;
    const struct change *change = stopping->change;
    const char *name = recorded_cluster(change)->guests[index].spec.name;
    struct findings *findings = &stopping->findings[index];

    if (strings_contain(&change->request->order.stop, name))
        guest_stop(change->host, change->name, name, findings);
    else if (order_stops_guest(&change->request->order, name) && !change->request->order.for_good)
        guest_stop_unless_silent(change->host, change->name, name, findings);
}

static void mark_drained(const struct change *change, bool is_drained)
{
    AUTO_STRINGS struct strings before = change->host->journal.drained;
    struct strings *after = &change->host->journal.drained;

    *after = (struct strings){0};
    for (size_t i = 0; i < before.count; i++) {
        if (!text_equal(before.items[i], change->name))
            strings_add(after, before.items[i]);
    }
    if (is_drained)
        strings_add(after, change->name);
}

static void stop(const struct change *change)
{
    const struct host_order *order = &change->request->order;
    struct cluster_record *cluster = recorded_cluster(change);
    size_t count = cluster ? cluster->guest_count : 0;
    AUTO_FREE struct findings *each = xcalloc(count, sizeof *each);

    if (order->drain)
        mark_drained(change, true);
    for (size_t i = 0; i < count; i++) {
        struct guest_record *guest = &cluster->guests[i];

        if (strings_contain(&order->stay, guest->spec.name))
            free(TAKE(guest->leaving_for));
        if (!order_stops_guest(order, guest->spec.name))
            continue;
        guest->restarting =
            is_to_run(change, guest->spec.name) || order_find_departure(order, guest->spec.name);
        guest->stopped = !guest->restarting;
        guest->removing |= strings_contain(&order->remove, guest->spec.name);
    }
    if (host_save(change->host, change->findings) < 0)
        return;
    parallel_for(count, PARALLEL_DEFAULT_FAN_OUT, stop_one, &(struct stopping){change, each});
    for (size_t i = 0; i < count; i++) {
        struct guest_record *guest = &cluster->guests[i];

        if (strings_contain(&order->stop, guest->spec.name) ||
            strings_contain(&order->wipe, guest->spec.name))
            saved_memory_discard(change->name, guest->spec.name, &each[i]);
        if (!findings_failed(&each[i]) && guest->removing &&
            order_stops_guest(order, guest->spec.name))
            guest_retire(change->host, &cluster->spec, guest, &each[i]);
        else if (!findings_failed(&each[i]) && strings_contain(&order->wipe, guest->spec.name) &&
                 restored_disk_await(change->name, guest->spec.name,
                                     strings_contain(&order->restore, guest->spec.name),
                                     &each[i]) == 0)
            rebuild_set_disk_aside(change->host, change->name, guest, &each[i]);
        findings_move(change->findings, &each[i]);
    }
}

static struct cluster_record *record_settings(const struct change *change)
{
    struct journal *journal = &change->host->journal;
    struct cluster_record *cluster = recorded_cluster(change);

    if (!change->request->settings.name || (!cluster && change->request->order.guest_count == 0))
        return cluster;
    if (!cluster)
        cluster = APPEND(journal->clusters, journal->cluster_count);
    record_clear(&cluster_spec_type, &cluster->spec);
    record_copy(&cluster_spec_type, &cluster->spec, &change->request->settings);
    return cluster;
}

static struct guest_record *record_guest(const struct change *change,
                                         struct cluster_record *cluster,
                                         const struct guest_spec *spec)
{
    struct guest_record *guest = cluster_find_guest(cluster, spec->name);
    const struct domain_view *view = host_guest_domain(change->host, change->name, spec->name);
    AUTO_FREE char *folder = guest_folder(change->name, spec->name);

    if (!guest && file_exists(folder)) {
        finding_fix(findings_error(change->findings, FINDING_CHANGE_FAILED, spec->name,
                                   "%s exists, but no record says that it is vfloom's", folder),
                    "move that folder away, or delete it if its disk is not needed");
        return NULL;
    }
    if (!guest) {
        guest = APPEND(cluster->guests, cluster->guest_count);
        guest->creating = true;
    }
    record_clear(&guest_spec_type, &guest->spec);
    record_copy(&guest_spec_type, &guest->spec, spec);
    guest->stopped = guest->removing = guest->vacated = false;
    free(TAKE(guest->leaving_for));
    if (order_find_arrival(&change->request->order, spec->name)) {
        guest->arriving = true;
        guest->creating = false;
    }
    guest->restarting = !view || !view->running;
    return host_save(change->host, change->findings) < 0 ? NULL : guest;
}

/* Returns 0 if the guest now runs. */
static int bring_up(const struct change *change, struct cluster_record *cluster,
                    const struct guest_spec *spec, struct adapter_facts *adapter, bool *changed)
{
    struct guest_record *guest = record_guest(change, cluster, spec);
    const struct arrival *arrival = order_find_arrival(&change->request->order, spec->name);

    if (!guest ||
        (strings_contain(&change->request->order.adopt, spec->name) &&
         guest_adopt_name(change->host, change->name, spec->name, change->findings) < 0) ||
        (change->request->settings.name &&
         guest_config_store(&cluster->spec, spec, adapter, change->request, change->findings) <
             0) ||
        (strings_contain(&change->request->order.restore, spec->name) &&
         restored_disk_take(change->name, spec->name, change->findings) < 0) ||
        restored_disk_refuse_empty(change->name, spec->name, change->findings) < 0 ||
        (arrival &&
         arrival_take_files(change->host, &cluster->spec, guest, arrival, change->findings) < 0))
        return -1;
    if (arrival && arrival->stays_off)
        return arrival_settle(change->host, &cluster->spec, guest, arrival, adapter,
                              change->findings) < 0
                   ? -1
                   : 1;
    return guest_bring_up(change->host, &cluster->spec, guest, adapter, changed, change->findings);
}

static bool has_answered(const struct booting_guest *booting, size_t count, const char *guest)
{
    for (size_t i = 0; i < count; i++) {
        if (text_equal(booting[i].name, guest))
            return booting[i].answered;
    }
    return false;
}

static void undo_rebuild(const struct change *change, const struct cluster_spec *cluster,
                         struct guest_record *guest)
{
    AUTO_ADAPTER struct adapter_facts adapter = {0};
    AUTO_FINDINGS struct findings repeated = {0};
    bool changed;

    if (rebuild_undo(change->host, change->name, guest, change->findings) == 0 &&
        host_reread_domains(change->host, change->findings) == 0 &&
        host_scan_adapter(change->host, guest->spec.adapter, &adapter))
        guest_bring_up(change->host, cluster, guest, &adapter, &changed, &repeated);
}

static void conclude_starts(const struct change *change, struct cluster_record *cluster,
                            const struct booting_guest *booting, size_t count)
{
    for (size_t i = 0; i < change->request->order.guest_count; i++) {
        struct guest_record *guest =
            cluster_find_guest(cluster, change->request->order.guests[i].name);

        if (!guest)
            continue;
        guest->restarting = false;
        if (guest->former_image.disk && has_answered(booting, count, guest->spec.name))
            rebuild_finish(change->host, change->name, guest, change->findings);
        else if (rebuild_is_open(change->name, guest) &&
                 (guest->creating || guest_has_mark(change->name, guest->spec.name, MARK_NEW)))
            undo_rebuild(change, &cluster->spec, guest);
    }
    host_save(change->host, change->findings);
}

/* One guest's failure does not hold the others back. */
static void bring_guests_up(const struct change *change)
{
    struct cluster_record *cluster = record_settings(change);
    AUTO_ADAPTER struct adapter_facts adapter = {0};
    AUTO_FREE struct booting_guest *booting = NULL;
    size_t count = 0;

    for (size_t i = 0; cluster && i < change->request->order.guest_count; i++) {
        const struct guest_spec *spec = &change->request->order.guests[i];
        bool changed = false;

        if (!text_equal(adapter.address, spec->adapter) &&
            (pool_bring_up(change->host, &cluster->spec, spec->adapter,
                           change->request->order.pool_vfs, &adapter, change->findings) < 0 ||
             further_pools_bring_up(change->host, &cluster->spec, &change->request->order,
                                    change->findings) < 0))
            break;
        if (bring_up(change, cluster, spec, &adapter, &changed) == 0)
            *APPEND(booting, count) = (struct booting_guest){
                .cluster = change->name, .name = spec->name, .changed = changed};
    }
    if (count && host_reread_domains(change->host, change->findings) < 0)
        count = 0;
    if (count)
        shutdown_arm(change->findings);
    guests_await(change->host, booting, count, change->request->boot_seconds, change->findings);
    conclude_starts(change, cluster, booting, count);
}

static void swap_home(const struct change *change)
{
    if (change->request->order.home.cluster)
        restored_home_take(change->host, &change->request->order, change->findings);
}

static void apply(const struct change *change)
{
    const struct home_spec *home = &change->request->order.home;

    if (home->cluster && change->request->order.home_arrives &&
        home_arrive(home, change->findings) < 0)
        return;
    if (!home->cluster ||
        (restored_home_refuse_empty(&change->request->order, change->findings) == 0 &&
         home_admit(change->host, home, change->request->order.pool_vfs, change->findings) == 0))
        bring_guests_up(change);
    else
        conclude_starts(change, recorded_cluster(change), NULL, 0);
    /* No `release` will follow. */
    if (findings_failed(change->findings))
        host_tidy(change->host, change->findings);
}

static void release(const struct change *change)
{
    const struct host_order *order = &change->request->order;
    struct cluster_record *cluster = recorded_cluster(change);

    for (size_t i = 0; i < order->remove.count; i++) {
        struct guest_record *guest = cluster_find_guest(cluster, order->remove.items[i]);

        if (guest && guest->removing)
            guest_remove(change->host, cluster, guest, change->findings);
    }
    if (order->remove_home)
        home_remove(change->name, change->findings);
    else if (order->turn_home_off)
        home_turn_off(change->name, change->findings);
    else if (order->home.cluster)
        home_bring_up(change->host, &order->home, order->pool_vfs, change->findings);
    if (order->undrain || order->for_good)
        mark_drained(change, false);
    if (cluster && change->request->hosts) {
        free(cluster->spec.hosts);
        cluster->spec.hosts = xstrdup(change->request->hosts);
    }
    host_tidy(change->host, change->findings);
}

static const struct {
    const char *name;
    void (*run)(const struct change *change);
    void (*run_departures)(struct host *host, const struct stage_request *request,
                           struct findings *findings);
} stages[] = {
    {"prove", .run = prove},
    {"stop", .run = stop},
    {"swap-home", .run = swap_home},
    {"apply", .run = apply},
    {"release", .run = release},
    {"pause", .run_departures = departures_pause},
    {"leave", .run_departures = departures_leave},
    {"hand-over", .run_departures = departures_hand_over},
};

static int refuse_older_command(const struct stage_request *request, struct findings *findings)
{
    AUTO_FREE char *lacks = capabilities_lacking(&request->capabilities);

    if (lacks)
        finding_fix(findings_error(
                        findings, FINDING_AGENT_MISMATCH, NULL,
                        "this vfloom command is too old for the host's agent: it lacks %s", lacks),
                    "use the release of vfloom that the host has");
    return lacks ? -1 : 0;
}

void host_apply(struct host *host, const struct stage_request *request, struct findings *findings)
{
    const struct change change = {host, request, request->name, findings};
    const char *wrong = unsafe_field(request);

    if (refuse_older_command(request, findings) < 0)
        return;
    if (wrong)
        refuse_request_field(wrong, findings);
    if (wrong || host_need_libvirt(host, findings) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        if (!text_equal(stages[i].name, request->op))
            continue;
        if (stages[i].run)
            stages[i].run(&change);
        else
            stages[i].run_departures(host, request, findings);
    }
}
