/* The plan that makes the hosts match the description. */
#include "agent/judgement/plan/attachments.h"
#include "agent/judgement/plan/claims.h"
#include "agent/judgement/plan/copies.h"
#include "agent/judgement/plan/difference.h"
#include "agent/judgement/plan/home.h"
#include "agent/judgement/plan/moves.h"
#include "agent/judgement/plan/orders.h"
#include "agent/judgement/plan/placement.h"
#include "agent/judgement/plan/preflight.h"
#include "agent/judgement/plan/users.h"
#include "agent/shared/base/address.h"
#include "agent/shared/base/hostlist.h"
#include "agent/shared/base/text.h"

#include <uuid/uuid.h>

static enum fabric_type stated_fabric(const struct site *site, struct findings *findings)
{
    const struct cluster_spec *recorded = site_settings(site);
    enum fabric_type stated = site->description->fabric.type;

    if (recorded && stated && (stated == FABRIC_INFINIBAND) != cluster_is_infiniband(recorded))
        finding_fix(findings_error(findings, FINDING_CHANGE_IMPOSSIBLE, NULL,
                                   "the cluster's fabric is %s, and cannot become %s",
                                   recorded->fabric, fabric_type_name(stated)),
                    "undo the edit; or run vfloom down, which deletes the guests' disks and the "
                    "shared home, and then vfloom up");
    for (enum fabric_type type = FABRIC_INFINIBAND; recorded && type <= FABRIC_SOFT_ROCE; type++) {
        if (!stated && text_equal(recorded->fabric, fabric_type_name(type)))
            return type;
    }
    return stated;
}

static enum fabric_type judge_hosts(const struct site *site, struct host_rails *rails,
                                    struct findings *findings)
{
    const struct description *description = site->description;
    enum fabric_type fabric = stated_fabric(site, findings);

    for (size_t i = 0; i < description->host_count; i++) {
        const struct site_host *host = &site->hosts[i];

        preflight_host(host, findings);
        if (!rails_choose(site, host, fabric, &rails[i], findings))
            continue;
        fabric = fabric ? fabric : adapter_fabric(rails[i].adapters[0]);
        for (size_t j = 0; j < description->fabric.rail_count; j++)
            preflight_adapter(host, rails[i].adapters[j], fabric, findings);
    }
    if (fabric == FABRIC_INFINIBAND && description->fabric.max_rate)
        finding_fix(
            findings_error(findings, FINDING_ADAPTER_UNUSABLE, NULL,
                           "the adapters carry infiniband, where a VF's rate cannot be capped"),
            "remove max_rate; the subnet manager shares a link out by service_level");
    if (fabric == FABRIC_INFINIBAND ? description->fabric.vlan : fabric && description->fabric.pkey)
        finding_fix(findings_error(findings, FINDING_ADAPTER_UNUSABLE, NULL,
                                   "the adapters carry %s, which has no %s",
                                   fabric_type_name(fabric),
                                   fabric == FABRIC_INFINIBAND ? "VLANs" : "partitions"),
                    "use pkey on InfiniBand, and vlan on Ethernet");
    return fabric;
}

static void describe_guests(struct plan *plan, struct map *indexes)
{
    const struct description *description = plan->site->description;

    plan->guests = xcalloc(description->guest_count, sizeof *plan->guests);
    for (size_t i = 0; i < description->guest_count; i++) {
        struct guest_description *described = &description->guests[i];

        plan->guests[i].described = described;
        plan->guests[i].spec = (struct guest_spec){.name = described->name,
                                                   .uuid = described->uuid,
                                                   .cpus = described->cpus,
                                                   .memory_bytes = described->memory_bytes,
                                                   .disk_bytes = described->disk_bytes,
                                                   .mac = described->mac,
                                                   .node_guid = described->node_guid,
                                                   .port_guid = described->port_guid};
        rails_describe(&description->fabric, &plan->guests[i]);
        map_put(indexes, described->name)->number = i;
    }
    attachments_give(plan, indexes);
}

static void keep_place(struct plan *plan, struct planned_guest *guest, size_t host,
                       const struct guest_record *record, struct findings *findings)
{
    if (guest->record) {
        finding_fix(findings_error(findings, FINDING_CHANGE_IMPOSSIBLE, guest->spec.name,
                                   "both %s and %s have this guest",
                                   plan->site->hosts[guest->host].name,
                                   plan->site->hosts[host].name),
                    "drop one of the two hosts from the description, and delete its guests and "
                    "their disks with: vfloom up --remove-orphans");
        return;
    }
    guest->record = record;
    guest->placed = true;
    guest->host = guest->from = host;
    guest->spec.moves = record->spec.moves;
    guest->spec.uuid = record->spec.uuid;
    guest->spec.adapter = record->spec.adapter;
    guest->spec.vf = record->spec.vf;
    guest->spec.image = record->spec.image;
}

/* A guest that is described again before its removal has ended gets its disk back. Its VF and cores
 * may have gone to another, so it is placed afresh on the same host. If it is described on another,
 * a later `up` moves it. */
static void settle_unfinished_removals(struct plan *plan, const struct map *indexes)
{
    const struct site *site = plan->site;

    for (size_t i = 0; i < site->description->host_count; i++) {
        const struct cluster_record *cluster = site_cluster(site, &site->hosts[i]);

        for (size_t j = 0; cluster && j < cluster->guest_count; j++) {
            const struct guest_record *record = &cluster->guests[j];
            const struct map_entry *index = map_find(indexes, record->spec.name);
            struct planned_guest *guest = &plan->guests[index ? index->number : 0];
            const char *wanted = guest->described->host;

            if (!record->removing || !index || site_is_spare_copy(site, record))
                continue;
            if (guest->record ||
                (!record->state.has_disk && wanted && !text_equal(wanted, site->hosts[i].name))) {
                plan_remove(plan, i, record);
                continue;
            }
            guest->record = record;
            guest->host = guest->from = i;
            guest->spec.moves = record->spec.moves;
            guest->spec.uuid = record->spec.uuid;
            guest->spec.image = record->spec.image;
        }
    }
}

static void match_records(struct plan *plan, bool remove_orphans, struct findings *findings)
{
    const struct site *site = plan->site;
    AUTO_MAP struct map indexes = {0};

    describe_guests(plan, &indexes);
    for (size_t i = 0; i < site->host_count; i++) {
        const struct site_host *host = &site->hosts[i];
        const struct cluster_record *cluster = site_cluster(site, host);

        for (size_t j = 0; cluster && j < cluster->guest_count; j++) {
            const struct guest_record *record = &cluster->guests[j];
            const struct map_entry *index = map_find(&indexes, record->spec.name);

            if (site_is_spare_copy(site, record)) {
                plan_discard_copy(plan, i, record);
                continue;
            }
            if (guest_is_moving(record) && !remove_orphans)
                site_need_other_end(site, record->spec.name, record->leaving_for, findings);
            /* A described guest that is an orphan cannot be made again while that one exists. */
            if (!host->described && !remove_orphans)
                findings_add(findings, index ? SEVERITY_ERROR : SEVERITY_WARNING,
                             FINDING_GUEST_ORPHANED, record->spec.name,
                             "it lives on %s, which the description no longer names", host->name);
            else if (!host->described || !index)
                plan_remove(plan, i, record);
            else if (!record->removing)
                keep_place(plan, &plan->guests[index->number], i, record, findings);
        }
    }
    settle_unfinished_removals(plan, &indexes);
}

static void choose_settings(struct plan *plan, enum fabric_type type)
{
    const struct description *description = plan->site->description;
    const struct fabric_description *fabric = &description->fabric;
    struct cluster_spec *settings = &plan->settings;

    *settings = (struct cluster_spec){.name = xstrdup(description->name),
                                      .fabric = xstrdup(fabric_type_name(type)),
                                      .prefix_length = fabric->prefix_length,
                                      .pkey = fabric->pkey,
                                      .vlan = fabric->vlan,
                                      .mtu = fabric->mtu,
                                      .max_rate = fabric->max_rate,
                                      .marking = fabric->marking,
                                      .spoof_check = fabric->spoof_check,
                                      .trust = fabric->trust};
}

static void choose_scheduler(struct plan *plan, const char *fresh_secret)
{
    const struct cluster_spec *recorded = site_settings(plan->site);

    if (plan->site->description->scheduler != SCHEDULER_SLURM)
        return;
    plan->settings.scheduler = xstrdup("slurm");
    plan->settings.secret = xstrdup(recorded && recorded->secret ? recorded->secret : fresh_secret);
}

/* Sums up what all guests' configurations share. The hosts are no part of that. */
static void digest_configuration(struct plan *plan)
{
    static const uuid_t no_namespace;
    uuid_t digest;
    size_t count = plan->site->description->guest_count;

    plan->peers = xcalloc(count, sizeof *plan->peers);
    for (size_t i = 0; i < count; i++) {
        const struct guest_spec *guest = &plan->guests[i].spec;

        plan->peers[i] = (struct peer){.name = guest->name, .address = guest->address};
        if (plan->settings.scheduler) {
            plan->peers[i].cpus = guest->cpus;
            plan->peers[i].memory_bytes = guest->memory_bytes;
        }
        if (plan->settings.scheduler && guest->cpus > 1)
            plan->peers[i].topology = placement_topology(&guest->equipment.placement, guest->cpus);
    }

    AUTO_JSON json_t *shared =
        json_pack("[oo]", record_to_json(&cluster_spec_type, &plan->settings),
                  records_to_json(&peer_type, plan->peers, count));
    AUTO_FREE char *text = json_dumps(shared, JSON_COMPACT | JSON_SORT_KEYS);

    uuid_generate_sha1(digest, no_namespace, text, strlen(text));
    uuid_unparse_lower(digest, plan->digest);
}

/* A dropped host is remembered for as long as it holds something of the cluster, or may. */
static void remember_hosts(struct plan *plan, const struct up_options *options)
{
    const struct site *site = plan->site;
    AUTO_STRINGS struct strings meanwhile = {0}, afterwards = {0};

    for (const struct site_host *host = site->hosts; host < site->hosts + site->host_count;
         host++) {
        const struct home_record *home = site_home(site, host);
        bool keeps_home =
            home && (!options->delete_home || text_equal(host->name, plan->settings.home_host));
        bool stays = host->described || keeps_home ||
                     (!options->remove_orphans && (!host->answered || site_cluster(site, host)));

        if (stays)
            strings_add(&afterwards, host->name);
        if (stays || home || site_cluster(site, host))
            strings_add(&meanwhile, host->name);
    }
    strings_sort(&meanwhile);
    strings_sort(&afterwards);
    plan->hosts_meanwhile = hostlist_compress(&meanwhile);
    plan->settings.hosts = hostlist_compress(&afterwards);
}

static void add_pools(struct plan *plan, const struct host_rails *rails)
{
    const struct description *description = plan->site->description;
    AUTO_FREE bool *announced = xcalloc(description->host_count, sizeof *announced);

    for (size_t i = 0; i < description->guest_count; i++) {
        size_t host = plan->guests[i].host;
        const struct host_order *order = &plan->hosts[host].order;
        const struct guest_record *record = plan->guests[i].record;

        if (record && !plan->guests[i].relocates && !moves_concern(plan, record, ACTION_START))
            continue;
        for (size_t j = 0; !announced[host] && j < description->fabric.rail_count; j++) {
            const struct adapter_facts *adapter = rails[host].adapters[j];
            AUTO_FREE char *detail =
                text_format("%u VFs on %s", j ? order->further_pools[j - 1].vfs : order->pool_vfs,
                            adapter_name(adapter));

            if (!adapter->vf_count)
                plan_add(plan, ACTION_MAKE_POOL, host, NULL, detail);
        }
        announced[host] = true;
    }
}

void plan_up(const struct site *site, const struct up_options *options, struct plan *plan,
             struct findings *findings)
{
    const struct description *description = site->description;
    AUTO_FREE struct host_rails *rails = xcalloc(description->host_count, sizeof *rails);

    plan_begin(plan, site);
    plan->relocation = options->relocation;
    enum fabric_type fabric = judge_hosts(site, rails, findings);

    match_records(plan, options->remove_orphans, findings);
    if (findings_failed(findings))
        return;
    choose_settings(plan, fabric);
    users_plan(plan, site_settings(site), &options->user, findings);
    choose_scheduler(plan, options->secret);
    moves_choose(plan, findings);
    if (findings_failed(findings))
        return;
    place_guests(plan, rails, findings);
    plan->settings.home_address = home_locate(plan, options, findings);
    home_choose_tunnel(plan, options->home_secret, findings);
    claim_identities(plan, findings);
    if (findings_failed(findings))
        return;
    digest_configuration(plan);
    remember_hosts(plan, options);
    add_pools(plan, rails);
    for (size_t i = 0; i < description->guest_count; i++) {
        struct planned_guest *guest = &plan->guests[i];

        if (guest->relocates)
            plan_relocated_guest(plan, guest, findings);
        else
            (guest->record ? plan_existing_guest : plan_new_guest)(plan, guest, options->adopt,
                                                                   findings);
    }
    home_plan(plan, options->delete_home, findings);
    moves_finish(plan, findings);
    plan_finish(plan, findings);
}
