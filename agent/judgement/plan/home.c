#include "agent/judgement/plan/home.h"

#include "agent/data/cluster/readiness.h"
#include "agent/data/description/identity.h"
#include "agent/data/protocol/guest_protocol.h"
#include "agent/judgement/plan/copies.h"
#include "agent/judgement/plan/moves.h"
#include "agent/judgement/plan/orders.h"
#include "agent/shared/base/address.h"
#include "agent/shared/base/text.h"

enum {
    DEFAULT_SHARE = 4, /* a new home takes at most one part in so many of the free disk */
    LEAST_BYTES = 64 << 20,
};

static struct change *add_with_path(struct plan *plan, enum action action, size_t host,
                                    const struct home_record *home, const char *phrase)
{
    AUTO_FREE char *path = home_file_path(home->spec.cluster);
    AUTO_FREE char *detail =
        text_format("%s %s, of %s", phrase, path, size_text(home->spec.bytes).text);

    return plan_add(plan, action, host, NULL, detail);
}

struct change *home_plan_removal(struct plan *plan, size_t host)
{
    const struct home_record *home = site_home(plan->site, &plan->site->hosts[host]);

    if (!home)
        return NULL;
    struct change *change = add_with_path(plan, ACTION_REMOVE_HOME, host, home, "the shared home,");

    change->deletes = home->has_file;
    plan->hosts[host].order.remove_home = true;
    return change;
}

static bool keeps_guests(const struct cluster_record *cluster)
{
    for (size_t i = 0; cluster && i < cluster->guest_count; i++) {
        if (!cluster->guests[i].removing)
            return true;
    }
    return false;
}

static bool has_first_guest(const struct site *site)
{
    for (size_t i = 0; i < site->host_count; i++) {
        const struct guest_record *guest = cluster_find_guest(site_cluster(site, &site->hosts[i]),
                                                              site->description->guests->name);

        if (guest && !guest->removing)
            return true;
    }
    return false;
}

/* Tells a home that is lost from one whose making was cut short. Other hosts may record the new
 * settings first, but the home's own records them, and the first guest, only once it serves. */
static bool has_lost_home(const struct site *site, const struct site_host *host)
{
    const struct home_record *home = site_home(site, host);
    const struct cluster_record *cluster = site_cluster(site, host);
    const struct cluster_spec *settings = site_settings(site);

    if (!host->answered || (home && home->has_file))
        return false;
    if (home && home->spec.off)
        return true;
    if (keeps_guests(cluster))
        return text_equal(cluster->spec.home_host, host->name);
    return settings && text_equal(settings->home_host, host->name) && has_first_guest(site);
}

/* An empty home must not take its place unasked. */
static void refuse_lost_home(const struct site *site, const struct site_host *host,
                             struct findings *findings)
{
    if (has_lost_home(site, host))
        finding_fix(findings_error(findings, FINDING_HOME_FAILED, host->name,
                                   "the shared home is gone from " HOST_HOMES_FOLDER),
                    "mount or put back what was there, or run: vfloom restore DIR --home. For an "
                    "empty home, run vfloom up with home: {shared: false}, and then without");
}

void home_plan_resumption(struct plan *plan, size_t host, struct findings *findings)
{
    const struct home_record *home = site_home(plan->site, &plan->site->hosts[host]);

    if (home && home->spec.moving_to && !site_is_spare_home(plan->site, home))
        readiness_report_move("/home", findings);
    if (!home || home->serving || home->spec.off)
        return;
    refuse_lost_home(plan->site, &plan->site->hosts[host], findings);
    record_copy(&home_spec_type, &plan->hosts[host].order.home, &home->spec);
    plan_add(plan, ACTION_SERVE_HOME, host, NULL, "its server is not running");
}

/* A second, empty home must not take the place of one that is only out of reach. */
static void refuse_silent_keeper(const struct site *site, struct findings *findings)
{
    const struct cluster_spec *recorded = site_settings(site);

    for (size_t i = 0; recorded && i < site->host_count; i++) {
        const struct site_host *host = &site->hosts[i];

        if (!host->answered && text_equal(host->name, recorded->home_host))
            finding_fix(findings_error(findings, FINDING_HOME_FAILED, host->name,
                                       "this host has the shared home, and does not answer"),
                        "bring it back; or, for a new and empty home: vfloom up --remove-orphans");
    }
}

/* One that is in use comes before one that was turned off. */
static const struct site_host *find_keeper(const struct site *site, bool remove_orphans)
{
    const struct site_host *keeper = NULL;

    for (const struct site_host *host = site->hosts; host < site->hosts + site->host_count;
         host++) {
        const struct home_record *home = site_home(site, host);

        if (!home || (!host->described && remove_orphans) || site_is_spare_home(site, home))
            continue;
        if (!home->spec.off || home->spec.moving_to)
            return host;
        keeper = keeper ? keeper : host;
    }
    return keeper;
}

/* The one with the most free disk, of those that can serve it. */
static const struct site_host *choose_refuge(const struct plan *plan)
{
    const struct site_host *best = NULL;

    for (size_t i = 0; i < plan->site->description->host_count; i++) {
        const struct site_host *host = &plan->site->hosts[i];

        if (!plan_avoids_host(plan, host) &&
            (!best || (best->inventory.home_lacks && !host->inventory.home_lacks) ||
             (!host->inventory.home_lacks &&
              host->inventory.free_disk_bytes > best->inventory.free_disk_bytes)))
            best = host;
    }
    return best;
}

/* Returns the host that is to have the home. */
static const struct site_host *choose_move(struct plan *plan, const struct site_host *keeper,
                                           struct findings *findings)
{
    const struct relocation *asked = &plan->relocation;
    const struct site *site = plan->site;
    const struct site_host *to = asked->home ? site_find_host(site, asked->to)
                                 : text_equal(keeper->name, asked->drain) ? choose_refuge(plan)
                                                                          : keeper;
    const struct home_record *there = site_home(site, to);

    if (to == keeper || !site_home(site, keeper)->has_file)
        return keeper;
    if (there && there->has_file && !site_is_spare_home(site, there))
        finding_fix(findings_error(findings, FINDING_MOVE_IMPOSSIBLE, to->name,
                                   "it keeps the files of an earlier home of the cluster"),
                    "if those are not needed, delete them: vfloom up --delete-home");
    *APPEND(plan->moves, plan->move_count) =
        (struct move){.from = (size_t)(keeper - site->hosts), .to = (size_t)(to - site->hosts)};
    plan->hosts[plan->moves->from].has_work = true;
    return to;
}

bool plan_moves_home(const struct plan *plan)
{
    return plan->move_count && !plan->moves->guest;
}

/* The record of the home that the host is to serve, or NULL for a new one. */
static const struct home_record *present_home(const struct plan *plan, const struct site_host *host)
{
    return site_home(plan->site,
                     plan_moves_home(plan) ? &plan->site->hosts[plan->moves->from] : host);
}

uint32_t home_locate(struct plan *plan, const struct up_options *options, struct findings *findings)
{
    const struct site *site = plan->site;
    bool remove_orphans = options->remove_orphans;
    const struct site_host *keeper = find_keeper(site, remove_orphans);
    const struct home_record *home = keeper ? site_home(site, keeper) : NULL;
    bool is_made_empty = !options->restores_home && !(home && home->has_file);

    if (plan->relocation.home && (!keeper || !site->description->home.shared))
        finding_fix(findings_error(findings, FINDING_MOVE_IMPOSSIBLE, NULL,
                                   "the cluster has no shared home"),
                    "leave --home out");
    if (!site->description->home.shared)
        return 0;
    if (!keeper && !remove_orphans)
        refuse_silent_keeper(site, findings);
    for (size_t i = 0; is_made_empty && i < site->host_count; i++) {
        if (site->hosts[i].described || !remove_orphans)
            refuse_lost_home(site, &site->hosts[i], findings);
    }
    if (keeper && !keeper->described)
        finding_fix(findings_warning(findings, FINDING_HOME_FAILED, keeper->name,
                                     "the description dropped this host, which still serves the "
                                     "shared home"),
                    "put the host back; or copy the files out, and get an empty home elsewhere "
                    "with: vfloom up --remove-orphans");
    plan->settings.home_host = xstrdup(
        (keeper ? choose_move(plan, keeper, findings) : &site->hosts[plan->guests[0].host])->name);
    if (home && home->spec.moving_to && !remove_orphans)
        site_need_other_end(site, "/home",
                            text_equal(home->spec.moving_to, HOME_HAS_ARRIVED)
                                ? keeper->name
                                : home->spec.moving_to,
                            findings);
    /* A guest may have taken the address of one that is off. */
    return home && (!home->spec.off || home->spec.moving_to) ? home->spec.address : 0;
}

bool home_wants_tunnel(const struct description *description)
{
    const struct fabric_description *fabric = &description->fabric;

    return description->home.tunnel == TUNNEL_ON ||
           (description->home.tunnel == TUNNEL_AUTO && !fabric->vlan && !fabric->pkey);
}

static const char *existing_secret(const struct site *site)
{
    for (size_t i = 0; i < site->host_count; i++) {
        const struct home_record *home = site_home(site, &site->hosts[i]);

        if (home && home->spec.secret)
            return home->spec.secret;
    }
    return NULL;
}

/* Lists the guests whose kernel has no WireGuard, and those of which that is not known. */
static void list_unable(const struct plan *plan, struct strings *unable, struct strings *unknown)
{
    for (size_t i = 0; i < plan->site->description->guest_count; i++) {
        const struct guest_record *guest = plan->guests[i].record;

        if (!guest || guest->creating || guest_can(guest, GUEST_TAKES_TUNNEL))
            continue;
        if (guest_can(guest, GUEST_PROVES_CHANGES))
            strings_add(unable, guest->spec.name);
        else if (!guest->state.is_new)
            strings_add(unknown, guest->spec.name);
    }
}

void home_choose_tunnel(struct plan *plan, const char *fresh_secret, struct findings *findings)
{
    const char *secret = existing_secret(plan->site);
    bool insists = plan->site->description->home.tunnel == TUNNEL_ON;
    AUTO_STRINGS struct strings unable = {0}, unknown = {0};

    if (!plan->settings.home_host || !home_wants_tunnel(plan->site->description))
        return;
    if (!secret)
        list_unable(plan, &unable, &unknown);
    if (!unable.count && (insists || !unknown.count)) {
        plan->settings.home_secret = xstrdup(secret ? secret : fresh_secret);
        return;
    }
    struct finding *finding =
        findings_add(findings, insists ? SEVERITY_ERROR : SEVERITY_WARNING, FINDING_HOME_OPEN, NULL,
                     "the shared home has no tunnel, because %s",
                     unable.count ? "this guest's kernel has no WireGuard"
                                  : "this guest is off, or its agent is too old for one");

    strings_extend(&finding->where, strings_vector(unable.count ? &unable : &unknown));
    if (unable.count)
        finding_fix(finding, "install a kernel that has it, or give the fabric a vlan or pkey");
}

static uint64_t derive_mac(const struct description *description, const char *name)
{
    struct guest_description server = {.name = (char *)name};

    identity_derive(description->identity_root, &server);
    return server.mac;
}

/* A successor is served beside the home that it replaces, and so needs a MAC of its own. */
static uint64_t choose_mac(const struct plan *plan, const struct site_host *host)
{
    const struct site *site = plan->site;
    const struct home_record *had = present_home(plan, host);

    if (had && (had->spec.moves || plan_moves_home(plan)))
        return had->spec.mac;

    AUTO_FREE char *name = text_format("/home/%s", host->name);
    uint64_t of_successor = derive_mac(site->description, name);
    bool succeeds = had ? had->spec.mac == of_successor : find_keeper(site, false) != NULL;

    return succeeds ? of_successor : derive_mac(site->description, "/home");
}

static void choose_space(const struct plan *plan, const struct site_host *host,
                         struct home_spec *spec)
{
    const struct home_description *described = &plan->site->description->home;
    const struct home_record *had = present_home(plan, host);
    uint64_t free_bytes = host->inventory.free_disk_bytes;
    uint64_t share = free_bytes / DEFAULT_SHARE / LEAST_BYTES * LEAST_BYTES;

    had = had && had->has_file ? had : NULL;
    spec->bytes = described->bytes;
    if (!described->states_size && had)
        spec->bytes = had->spec.bytes;
    else if (!described->states_size && share < spec->bytes)
        spec->bytes = share ? share : LEAST_BYTES;
    /* One that an earlier release left sparse must not crowd out the guests' disks all at once. */
    spec->reserved = !had || had->spec.reserved || spec->bytes > had->spec.bytes ||
                     home_missing_bytes(had, spec->bytes) <= free_bytes / 2;
}

static void describe(const struct plan *plan, const struct site_host *host, struct home_spec *spec)
{
    const struct cluster_spec *settings = &plan->settings;
    const struct home_record *had = present_home(plan, host);
    bool moves = plan_moves_home(plan);

    *spec = (struct home_spec){
        .cluster = xstrdup(settings->name),
        .adapter = xstrdup(had && !moves ? had->spec.adapter
                                         : plan->hosts[host - plan->site->hosts].adapter),
        .moves = had ? had->spec.moves + moves : 0,
        .infiniband = cluster_is_infiniband(settings),
        .address = settings->home_address,
        .prefix_length = settings->prefix_length,
        .vlan = settings->vlan,
        .pkey = settings->pkey,
        .mtu = settings->mtu,
        .mac = choose_mac(plan, host),
        .secret = xstrdup(settings->home_secret)};
    choose_space(plan, host, spec);
    for (size_t i = 0; i < plan->site->description->guest_count; i++)
        strings_add(&spec->clients, address_text(plan->guests[i].spec.address).text);
}

/* A server that stops forgets its clients' locks, and whoever has a file open waits for it. */
static void interrupt_all(const struct plan *plan, struct change *change)
{
    for (size_t i = 0; i < plan->site->description->guest_count; i++) {
        const struct guest_record *guest = plan->guests[i].record;
        AUTO_STRINGS struct strings jobs = {0};

        if (!guest)
            continue;
        change->interrupts |= guest->state.running || guest->state.has_memory;
        guest_list_work(guest, &jobs);
        for (size_t j = 0; j < jobs.count; j++)
            strings_addf(&change->jobs, "%s: %s", guest->spec.name, jobs.items[j]);
    }
}

static void add_serving(struct plan *plan, size_t host, const struct home_record *had)
{
    const struct home_spec *spec = &plan->hosts[host].order.home;
    bool exists = had && had->has_file;
    bool restarts = had && had->serving && !home_serves_alike(spec, &had->spec);
    AUTO_FREE char *detail =
        text_format("/home of %s, at %s%s%s%s", size_text(spec->bytes).text,
                    address_text(spec->address).text, spec->secret ? ", through a tunnel" : "",
                    exists && had->spec.off ? ", with the files that it had" : "",
                    restarts ? "; its server restarts, which drops file locks" : "");
    struct change *change =
        plan_add(plan, exists ? ACTION_SERVE_HOME : ACTION_MAKE_HOME, host, NULL, detail);

    if (!restarts)
        return;
    interrupt_all(plan, change);
    /* Nobody edited the file to get the tunnel, so an idle cluster takes it without a question. */
    if (spec->secret && !had->spec.secret && spec->bytes == had->spec.bytes)
        change->interrupts = change->jobs.count > 0;
}

static void add_move(struct plan *plan, size_t host)
{
    AUTO_FREE char *detail =
        text_format("/home of %s, from %s; its server restarts, which drops file locks",
                    size_text(plan->hosts[host].order.home.bytes).text,
                    plan->site->hosts[plan->moves->from].name);

    interrupt_all(plan, plan_add(plan, ACTION_MOVE_HOME, host, NULL, detail));
}

static void note_partition(const struct site_host *host, const struct home_spec *spec,
                           struct findings *findings)
{
    const struct adapter_facts *adapter = inventory_find_adapter(&host->inventory, spec->adapter);

    finding_fix(
        findings_note(findings, FINDING_HOME_FAILED, host->name,
                      "guests reach the shared home only if this host is in their partition"),
        "add to the subnet manager's rules, if that is its port's GUID (see ibstat -p): "
        "%s=0x%04x : 0x%016jx=full;",
        spec->cluster, spec->pkey, (uintmax_t)(adapter ? adapter->guid : 0));
}

static void plan_keeper(struct plan *plan, size_t index, struct findings *findings)
{
    const struct site_host *host = &plan->site->hosts[index];
    const struct home_record *had = present_home(plan, host);
    struct home_spec *spec = &plan->hosts[index].order.home;

    describe(plan, host, spec);
    if (had && had->serving && record_equal(&home_spec_type, spec, &had->spec)) {
        record_clear(&home_spec_type, spec);
        return;
    }
    if (host->inventory.home_lacks)
        finding_fix(findings_error(findings, FINDING_HOST_INCOMPLETE, host->name,
                                   "%s, which the shared home needs, is not installed",
                                   host->inventory.home_lacks),
                    "install e2fsprogs and iproute2 there, or describe home: {shared: false}");
    if (spec->pkey && (!had || plan_moves_home(plan)))
        note_partition(host, spec, findings);
    if (had && had->has_file && spec->bytes < had->spec.bytes)
        finding_fix(findings_error(findings, FINDING_CHANGE_IMPOSSIBLE, host->name,
                                   "the shared home has %s, and cannot shrink to %s",
                                   size_text(had->spec.bytes).text, size_text(spec->bytes).text),
                    "undo the edit");
    /* Admitting the guests that come and go is part of their own changes. */
    if (plan_moves_home(plan))
        add_move(plan, index);
    else if (had && had->serving && home_serves_alike(spec, &had->spec) &&
             spec->reserved == had->spec.reserved && plan->change_count)
        plan->hosts[index].has_work = true;
    else
        add_serving(plan, index, had);
}

void home_report_kept(const struct site_host *host, const struct home_record *home,
                      struct findings *findings)
{
    AUTO_FREE char *path = home_file_path(home->spec.cluster);

    findings_note(findings, FINDING_HOME_KEPT, host->name,
                  "a shared home that is turned off keeps its files in %s", path);
}

static void plan_unused(struct plan *plan, size_t index, const struct home_record *home,
                        bool delete, struct findings *findings)
{
    struct change *change = NULL;

    if (delete || !home->has_file) {
        change = home_plan_removal(plan, index);
    } else {
        home_report_kept(&plan->site->hosts[index], home, findings);
        plan->hosts[index].order.turn_home_off = !home->spec.off;
        if (!home->spec.off)
            change = add_with_path(plan, ACTION_KEEP_HOME, index, home, "its files stay in");
    }
    if (change && home->serving)
        interrupt_all(plan, change);
}

void home_plan(struct plan *plan, bool delete_unused, struct findings *findings)
{
    bool has_unused = false;

    for (size_t i = 0; i < plan->site->host_count; i++) {
        const struct home_record *home = site_home(plan->site, &plan->site->hosts[i]);

        if (text_equal(plan->site->hosts[i].name, plan->settings.home_host)) {
            plan_keeper(plan, i, findings);
        } else if (home && site_is_spare_home(plan->site, home)) {
            plan_add(plan, ACTION_TIDY, i, NULL,
                     "a spare copy of the home, from a move that was cut short");
            plan->hosts[i].order.remove_home = true;
        } else if (home && !(plan_moves_home(plan) && plan->moves->from == i)) {
            plan_unused(plan, i, home, delete_unused, findings);
            has_unused = true;
        }
    }
    if (delete_unused && !has_unused && plan->settings.home_host)
        finding_fix(findings_error(findings, FINDING_CHANGE_IMPOSSIBLE, NULL,
                                   "--delete-home deletes only a home that the description does "
                                   "not use"),
                    "describe home: {shared: false} first, or leave the flag out");
}
