#include "agent/judgement/plan/difference.h"

#include "agent/data/protocol/guest_protocol.h"
#include "agent/judgement/plan/equipment_text.h"
#include "agent/judgement/plan/moves.h"
#include "agent/judgement/plan/orders.h"
#include "agent/judgement/plan/rails.h"
#include "agent/shared/base/address.h"
#include "agent/shared/base/text.h"

#include <strings.h>

static void claim_domain_name(struct plan *plan, const struct planned_guest *guest, bool adopt,
                              struct findings *findings)
{
    const struct site_host *host = &plan->site->hosts[guest->host];
    AUTO_FREE char *name = guest_domain_name(plan->settings.name, guest->spec.name);

    for (size_t i = 0; i < host->inventory.foreign_domain_count; i++) {
        const struct foreign_domain *domain = &host->inventory.foreign_domains[i];
        bool same_name = text_equal(domain->name, name);

        if (same_name && adopt) {
            plan_add(plan, ACTION_ADOPT, guest->host, guest->spec.name,
                     "sets the foreign domain aside until the guest is removed; its disks stay")
                ->interrupts = domain->running;
            strings_add(&plan->hosts[guest->host].order.adopt, guest->spec.name);
        } else if (same_name) {
            findings_error(findings, FINDING_DOMAIN_FOREIGN, guest->spec.name,
                           "%s has a domain %s that vfloom did not make", host->name, name);
        } else if (strcasecmp(domain->uuid, guest->spec.uuid) == 0) {
            finding_fix(findings_error(findings, FINDING_DOMAIN_FOREIGN, guest->spec.name,
                                       "domain %s on %s has the guest's UUID", domain->name,
                                       host->name),
                        "if it is this guest, give it its name back: virsh domrename %s %s",
                        domain->name, name);
        }
    }
}

static char *vfs_summary(const struct plan *plan, const struct planned_guest *guest)
{
    const struct inventory *inventory = &plan->site->hosts[guest->host].inventory;
    bool infiniband = cluster_is_infiniband(&plan->settings);
    AUTO_STRINGS struct strings phrases = {0};

    for (size_t i = 0; i < guest_rail_count(&guest->spec); i++) {
        struct rail_spec rail = guest_rail(&guest->spec, i);

        strings_addf(&phrases, "VF %u of %s, %s, %s", rail.vf,
                     adapter_name(inventory_find_adapter(inventory, rail.adapter)),
                     infiniband ? guid_text(rail.port_guid).text : mac_text(rail.mac).text,
                     address_text(rail.address).text);
    }
    return strings_join(&phrases, "; ");
}

static void add_creation(struct plan *plan, struct planned_guest *guest, struct findings *findings)
{
    const struct guest_spec *spec = &guest->spec;
    AUTO_FREE char *vfs = vfs_summary(plan, guest);
    AUTO_FREE char *equipment = equipment_summary(&spec->equipment);
    AUTO_FREE char *detail = text_format(
        "%u CPU%s, %s, %s%s%s", spec->cpus, spec->cpus == 1 ? "" : "s",
        size_text(spec->memory_bytes).text, vfs, equipment ? "; " : "", equipment ? equipment : "");

    plan_add(plan, ACTION_CREATE, guest->host, spec->name, detail);
    if (!guest->record || !guest->record->state.has_disk)
        plan_fresh_image(plan, guest->described, &guest->spec, findings);
    plan_run(plan, guest->host, spec);
}

void plan_new_guest(struct plan *plan, struct planned_guest *guest, bool adopt,
                    struct findings *findings)
{
    claim_domain_name(plan, guest, adopt, findings);
    add_creation(plan, guest, findings);
}

static void compare_number(struct strings *phrases, const char *what, unsigned from, unsigned to)
{
    if (from != to)
        strings_addf(phrases, "%s from %u to %u", what, from, to);
}

static void compare_text(struct strings *phrases, const char *what, const char *from,
                         const char *to)
{
    if (!text_equal(from, to))
        strings_addf(phrases, "%s from %s to %s", what, from, to);
}

static void compare_size(struct strings *phrases, const char *what, uint64_t from, uint64_t to)
{
    if (from != to)
        strings_addf(phrases, "%s from %s to %s", what, size_text(from).text, size_text(to).text);
}

/* What a guest takes on only when it boots. */
static void list_boot_changes(const struct cluster_spec *before, const struct cluster_spec *after,
                              const struct guest_spec *from, const struct guest_spec *to,
                              struct strings *phrases)
{
    compare_number(phrases, "CPUs", from->cpus, to->cpus);
    compare_size(phrases, "memory", from->memory_bytes, to->memory_bytes);
    compare_size(phrases, "disk", from->disk_bytes, to->disk_bytes);
    equipment_boot_changes(&from->equipment, &to->equipment, phrases);
    rails_list_boot_changes(from, to, phrases);
    compare_text(phrases, "fabric", before->fabric, after->fabric);
    compare_number(phrases, "P_Key", before->pkey, after->pkey);
    if (!cluster_is_infiniband(after) && from->mac != to->mac)
        compare_text(phrases, "MAC", mac_text(from->mac).text, mac_text(to->mac).text);
    if (cluster_is_infiniband(after)) {
        compare_text(phrases, "GUID", guid_text(from->port_guid).text,
                     guid_text(to->port_guid).text);
        compare_text(phrases, "node GUID", guid_text(from->node_guid).text,
                     guid_text(to->node_guid).text);
    }
}

/* What a running guest can take on, at the price of its connections. */
static void list_link_changes(const struct cluster_spec *before, const struct cluster_spec *after,
                              const struct guest_spec *from, const struct guest_spec *to,
                              struct strings *phrases)
{
    if (from->address != to->address)
        compare_text(phrases, "address", address_text(from->address).text,
                     address_text(to->address).text);
    for (size_t i = 1; i < guest_rail_count(from) && i < guest_rail_count(to); i++) {
        AUTO_FREE char *what = text_format("address on rail %zu", i + 1);

        compare_text(phrases, what, address_text(guest_rail(from, i).address).text,
                     address_text(guest_rail(to, i).address).text);
    }
    compare_number(phrases, "prefix length", before->prefix_length, after->prefix_length);
    compare_number(phrases, "VLAN", before->vlan, after->vlan);
    compare_number(phrases, "MTU", before->mtu, after->mtu);
    if (before->spoof_check != after->spoof_check)
        strings_addf(phrases, "spoof check %s", after->spoof_check ? "on" : "off");
    if (before->trust != after->trust)
        strings_addf(phrases, "trust %s", after->trust ? "on" : "off");
}

static void refuse_the_impossible(const struct plan *plan, const struct planned_guest *guest,
                                  struct findings *findings)
{
    const struct site_host *host = &plan->site->hosts[guest->host];
    const struct guest_spec *had = &guest->record->spec;

    if (guest->spec.disk_bytes < had->disk_bytes)
        findings_error(findings, FINDING_CHANGE_IMPOSSIBLE, had->name,
                       "its disk has %s, and cannot shrink to %s", size_text(had->disk_bytes).text,
                       size_text(guest->spec.disk_bytes).text);
    for (size_t i = 0; !guest->record->removing && i < guest_rail_count(&guest->spec); i++) {
        const struct vf_facts *vf = inventory_find_vf(&host->inventory, &guest->spec, i);

        if (vf && vf->held_now)
            findings_error(findings, FINDING_VF_IN_USE, had->name, "%s on %s has its VF, %s",
                           vf->holder, host->name, vf->address);
    }
}

/* A journal that was rebuilt from the domains has no pools, and only a change stores it. */
static bool lost_its_journal(const struct site_host *host, const struct guest_spec *guest)
{
    for (size_t i = 0; i < host->inventory.pool_count; i++) {
        if (text_equal(host->inventory.pools[i].adapter, guest->adapter))
            return false;
    }
    return true;
}

static bool drops_a_mount(const struct guest_spec *from, const struct guest_spec *to)
{
    for (size_t i = 0; i < from->equipment.mount_count; i++) {
        bool stays = false;

        for (size_t j = 0; j < to->equipment.mount_count; j++)
            stays |= record_equal(&mount_spec_type, &from->equipment.mounts[i],
                                  &to->equipment.mounts[j]);
        if (!stays)
            return true;
    }
    return false;
}

static bool drops_a_user(const struct cluster_spec *before, const struct cluster_spec *after)
{
    for (size_t i = 0; i < before->user_count; i++) {
        for (size_t j = 0; j < after->former_user_count; j++) {
            if (text_equal(before->users[i].name, after->former_users[j].name))
                return true;
        }
    }
    return false;
}

bool guest_loses_a_service(const struct plan *plan, const struct planned_guest *guest)
{
    const struct cluster_spec *before =
        &site_cluster(plan->site, &plan->site->hosts[guest->from])->spec;

    return (before->scheduler && !plan->settings.scheduler) ||
           drops_a_user(before, &plan->settings) ||
           drops_a_mount(&guest->record->spec, &guest->spec);
}

bool guest_has_fabric_edit(const struct plan *plan, const struct planned_guest *guest)
{
    const struct cluster_spec *before =
        &site_cluster(plan->site, &plan->site->hosts[guest->from])->spec;
    const struct guest_spec *had = &guest->record->spec;
    AUTO_STRINGS struct strings phrases = {0};

    list_boot_changes(before, &plan->settings, had, had, &phrases);
    list_link_changes(before, &plan->settings, had, &guest->spec, &phrases);
    return phrases.count > 0;
}

/* Whether it is to give up an address or a mount, or reach the home in another way. */
static bool lets_go(const struct cluster_spec *before, const struct cluster_spec *after,
                    const struct guest_spec *from, const struct guest_spec *to)
{
    return drops_a_mount(from, to) || from->address != to->address ||
           !text_equal(before->home_secret, after->home_secret) ||
           (before->home_host && (before->home_address != after->home_address ||
                                  from->equipment.mount_count != to->equipment.mount_count));
}

/* Returns ACTION_COUNT if the guest is as it should be. */
static enum action choose_action(struct plan *plan, struct planned_guest *guest,
                                 struct strings *reasons, bool *interrupts)
{
    const struct site_host *host = &plan->site->hosts[guest->host];
    const struct cluster_spec *before = &site_cluster(plan->site, host)->spec;
    const struct guest_record *record = guest->record;
    AUTO_FREE char *config_id = guest_config_id(plan->digest, &guest->spec);
    bool has_new_tools = plan_fresh_tools(plan, &guest->spec);

    list_boot_changes(before, &plan->settings, &record->spec, &guest->spec, reasons);
    if (record->state.answers && !guest_can(record, GUEST_PROVES_CHANGES) &&
        lets_go(before, &plan->settings, &record->spec, &guest->spec))
        strings_add(reasons, "its agent is too old to try this change before making it");
    bool reboots = reasons->count || record->state.runs_resized || record->state.exports_writable;

    list_link_changes(before, &plan->settings, &record->spec, &guest->spec, reasons);
    *interrupts = reboots || reasons->count;
    site_guest_drift(host, before, record, reasons);
    if (!record->state.running && !(record->state.has_memory && reboots))
        return record->state.has_memory ? ACTION_RESUME : ACTION_START;
    if (*interrupts)
        return reboots ? ACTION_RESTART : ACTION_RECONFIGURE;
    if (!record->state.answers && !record->state.paused)
        strings_add(reasons, "its agent does not answer");
    if (reasons->count)
        return ACTION_MEND;
    if (!text_equal(config_id, record->state.config_id)) {
        compare_text(reasons, "rate cap", rate_text(before->max_rate).text,
                     rate_text(plan->settings.max_rate).text);
        if (!reasons->count)
            strings_add(reasons, "names, users and settings");
        return ACTION_RECONFIGURE;
    }
    if (has_new_tools)
        strings_add(reasons, "vfloom's programs, from its next boot");
    else if (record->stopped || !text_equal(before->hosts, plan->settings.hosts) ||
             lost_its_journal(host, &record->spec))
        strings_add(reasons, "its host's record");
    return reasons->count ? ACTION_UPDATE : ACTION_COUNT;
}

/* A guest's disk is never swapped unasked. */
static void note_other_image(const struct plan *plan, const struct planned_guest *guest,
                             struct findings *findings)
{
    const struct image_spec *had = &guest->record->spec.image;
    AUTO_FREE char *origin = image_origin(guest->described);
    const struct image_variant *variant = image_set_variant(&plan->site->images, origin);

    if (!text_equal(origin, had->origin) ||
        (variant && variant->spec.disk && !text_equal(variant->spec.disk, had->disk)))
        finding_fix(findings_note(findings, FINDING_GUEST_OUTDATED, guest->spec.name,
                                  "its disk was not made from %s as it is now",
                                  origin ? origin : "the appliance"),
                    "vfloom rebuild deletes its disk, and gives it a fresh one from that image");
}

void plan_existing_guest(struct plan *plan, struct planned_guest *guest, bool adopt,
                         struct findings *findings)
{
    const struct guest_record *record = guest->record;
    AUTO_STRINGS struct strings reasons = {0};
    bool interrupts;

    refuse_the_impossible(plan, guest, findings);
    claim_domain_name(plan, guest, adopt, findings);
    if (record->removing && record->state.has_disk) {
        plan_add(plan, ACTION_START, guest->host, record->spec.name,
                 "its removal was cut short, and it keeps its disk");
        /* Saved memory might not fit its new place. */
        if (record->state.running || record->state.has_memory)
            strings_add(&plan->hosts[guest->host].order.stop, record->spec.name);
        plan_fresh_tools(plan, &guest->spec);
        plan_run(plan, guest->host, &guest->spec);
        return;
    }
    /* A restore gives a disk to each guest that has none and is in the backup. */
    if (record->creating || record->removing ||
        (!record->state.has_disk && backup_find_guest(plan->site->backup, record->spec.name))) {
        add_creation(plan, guest, findings);
        return;
    }
    if (!record->state.has_disk) {
        refuse_lost_disk(record->spec.name, findings);
        return;
    }
    note_other_image(plan, guest, findings);
    enum action action = choose_action(plan, guest, &reasons, &interrupts);

    if (action == ACTION_COUNT)
        return;
    if (!moves_concern(plan, record, action)) {
        if (record->leaving_for) {
            plan_add(plan, ACTION_MEND, guest->host, record->spec.name,
                     "its move was cut short, and it stays here");
            strings_add(&plan->hosts[guest->host].order.stay, record->spec.name);
        }
        return;
    }
    AUTO_FREE char *detail = reasons.count ? strings_join(&reasons, "; ") : NULL;
    struct change *change = plan_add(plan, action, guest->host, record->spec.name, detail);

    if (interrupts)
        change_interrupts(change, record);
    if (action == ACTION_RESTART)
        strings_add(&plan->hosts[guest->host].order.stop, record->spec.name);
    plan_run(plan, guest->host, &guest->spec);
}

/* The guest as it is described, but in the place that it had. */
static void list_boot_edits(const struct plan *plan, const struct planned_guest *guest,
                            struct strings *phrases)
{
    const struct guest_spec *had = &guest->record->spec;
    struct guest_spec edited = guest->spec;

    edited.equipment.placement = had->equipment.placement;
    edited.equipment.devices = had->equipment.devices;
    edited.equipment.device_count = had->equipment.device_count;
    edited.equipment.further_rails = had->equipment.further_rails;
    edited.equipment.further_rail_count = had->equipment.further_rail_count;
    list_boot_changes(&site_cluster(plan->site, &plan->site->hosts[guest->from])->spec,
                      &plan->settings, had, &edited, phrases);
    if (had->equipment.without_smt != edited.equipment.without_smt)
        strings_add(phrases, edited.equipment.without_smt ? "smt off" : "smt on");
    compare_number(phrases, "rails", (unsigned)guest_rail_count(had),
                   (unsigned)guest_rail_count(&guest->spec));
    compare_number(phrases, "devices", (unsigned)had->equipment.device_count,
                   (unsigned)guest->described->devices.count);
}

bool guest_must_boot(const struct plan *plan, const struct planned_guest *guest)
{
    AUTO_STRINGS struct strings phrases = {0};

    list_boot_edits(plan, guest, &phrases);
    return phrases.count || guest->record->state.runs_resized;
}

bool guest_list_edits(struct plan *plan, const struct planned_guest *guest, struct strings *phrases,
                      struct findings *findings)
{
    refuse_the_impossible(plan, guest, findings);
    claim_domain_name(plan, guest, false, findings);
    list_boot_edits(plan, guest, phrases);
    list_link_changes(&site_cluster(plan->site, &plan->site->hosts[guest->from])->spec,
                      &plan->settings, &guest->record->spec, &guest->spec, phrases);
    return phrases->count > 0;
}
