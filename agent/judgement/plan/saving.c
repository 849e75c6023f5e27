#include "agent/judgement/plan/saving.h"

#include "agent/data/protocol/guest_protocol.h"
#include "agent/judgement/plan/copies.h"
#include "agent/judgement/plan/orders.h"
#include "agent/shared/base/text.h"

static char *obstacle_to_saving(const struct guest_record *guest)
{
    const struct equipment *equipment = &guest->spec.equipment;

    if (equipment->device_count)
        return text_format("it has the host's device %s, whose state cannot be saved",
                           equipment->devices->address);
    for (size_t i = 0; i < equipment->mount_count; i++) {
        if (mount_is_virtiofs(&equipment->mounts[i]))
            return text_format("it has the host's folder %s, whose open files cannot be saved",
                               equipment->mounts[i].source);
    }
    if (!guest->state.answers)
        return xstrdup("its agent does not answer, so its jobs cannot be paused");
    if (!guest_can(guest, GUEST_PAUSES_JOBS))
        return xstrdup("its agent is too old to pause jobs, until the guest is restarted");
    return NULL;
}

bool guest_can_be_saved(const struct guest_record *guest, const char *otherwise,
                        struct findings *findings)
{
    AUTO_FREE char *obstacle = obstacle_to_saving(guest);

    if (obstacle)
        finding_fix(
            findings_error(findings, FINDING_MOVE_IMPOSSIBLE, guest->spec.name, "%s", obstacle),
            "%s", otherwise);
    return !obstacle;
}

static bool runs_on_any(const struct placement_spec *placement, const struct strings *cpus)
{
    for (size_t i = 0; i < cpus->count; i++) {
        bool runs = strings_contain(&placement->shared_cpus, cpus->items[i]);

        for (size_t j = 0; j < placement->cell_count; j++)
            runs |= strings_contain(&placement->cells[j].cpus, cpus->items[i]);
        if (runs)
            return true;
    }
    return false;
}

static bool overlap(const struct guest_spec *guest, const struct guest_spec *other)
{
    for (size_t i = 0; i < guest_rail_count(guest); i++) {
        if (guest_has_vf(other, guest_rail(guest, i).adapter, guest_rail(guest, i).vf))
            return true;
    }
    for (size_t i = 0; i < other->equipment.placement.cell_count; i++) {
        if (runs_on_any(&guest->equipment.placement, &other->equipment.placement.cells[i].cpus))
            return true;
    }
    return false;
}

bool site_place_is_free(const struct site *site, const struct site_host *host,
                        const struct guest_record *guest)
{
    const struct inventory *inventory = &host->inventory;
    const struct cluster_record *own = site_cluster(site, host);

    for (size_t i = 0; i < guest_rail_count(&guest->spec); i++) {
        const struct vf_facts *vf = inventory_find_vf(inventory, &guest->spec, i);

        if (vf && vf->holder)
            return false;
    }
    for (size_t i = 0; i < inventory->foreign_domain_count; i++) {
        if (runs_on_any(&guest->spec.equipment.placement,
                        &inventory->foreign_domains[i].pinned_cpus))
            return false;
    }
    for (const struct cluster_record *cluster = inventory->clusters;
         cluster < inventory->clusters + inventory->cluster_count; cluster++) {
        for (const struct guest_record *other = cluster->guests;
             other < cluster->guests + cluster->guest_count; other++) {
            if (other != guest && (!other->vacated || cluster == own) &&
                overlap(&guest->spec, &other->spec))
                return false;
        }
    }
    return true;
}

bool placements_look_alike(const struct placement_spec *before, const struct placement_spec *after,
                           unsigned cpus)
{
    struct cpu_topology was = placement_topology(before, cpus),
                        is = placement_topology(after, cpus);

    if (was.sockets != is.sockets || was.threads != is.threads)
        return false;
    if (before->cell_count <= 1 && after->cell_count <= 1)
        return true;
    for (size_t i = 0; i < before->cell_count && i < after->cell_count; i++) {
        if (before->cells[i].cpus.count != after->cells[i].cpus.count ||
            before->cells[i].memory_bytes != after->cells[i].memory_bytes)
            return false;
    }
    return before->cell_count == after->cell_count;
}

bool memory_fits_place(const struct site *site, const struct planned_guest *guest,
                       const struct site_host *host, const struct placement_spec *placement,
                       struct findings *findings)
{
    const char *had = site->hosts[guest->from].inventory.hardware.cpu_model,
               *has = host->inventory.hardware.cpu_model;
    const char *name = guest->spec.name;

    if (!text_equal(had, has)) {
        finding_evidence(findings_error(findings, FINDING_MOVE_IMPOSSIBLE, name,
                                        "%s has another model of processor", host->name),
                         "%s, and not %s", has ? has : "an unknown one",
                         had ? had : "an unknown one");
        return false;
    }
    if (placements_look_alike(&guest->record->spec.equipment.placement, placement,
                              guest->spec.cpus))
        return true;
    struct finding *finding = findings_error(
        findings, FINDING_MOVE_IMPOSSIBLE, name,
        "the free cores of %s would give it other threads or NUMA nodes than it runs with",
        host->name);

    if (host == &site->hosts[guest->from])
        finding_fix(
            finding,
            "free more cores there; or give its memory up: vfloom stop %s, and then vfloom up",
            name);
    else
        finding_fix(finding, "free more cores there; or let it boot afresh, with --offline");
    return false;
}

void plan_suspend(const struct site *site, bool force, struct plan *plan, struct findings *findings)
{
    plan_begin(plan, site);
    if (!site_settings(site))
        findings_error(findings, FINDING_GUEST_DOWN, NULL, "no host has a guest of this cluster");
    for (size_t i = 0; i < site->host_count; i++) {
        const struct cluster_record *cluster = site_need_libvirt(&site->hosts[i], findings) < 0
                                                   ? NULL
                                                   : site_cluster(site, &site->hosts[i]);
        struct host_order *order = &plan->hosts[i].order;

        for (size_t j = 0; cluster && j < cluster->guest_count; j++) {
            const struct guest_record *guest = &cluster->guests[j];

            if (guest_is_moving(guest) && !site_is_spare_copy(site, guest))
                findings_error(findings, FINDING_MOVE_UNFINISHED, guest->spec.name,
                               "its move was cut short");
            if (guest_is_moving(guest) ||
                (guest->state.running
                     ? !guest_can_be_saved(guest, "shut that guest down first: vfloom stop GUEST",
                                           findings)
                     : !guest->state.has_memory || guest->vacated))
                continue;
            AUTO_FREE char *detail = text_format("up to %s of memory, to its host's disk",
                                                 size_text(guest->spec.memory_bytes).text);

            plan_add(plan, ACTION_SUSPEND, i, guest->spec.name, detail);
            *APPEND(order->departures, order->departure_count) =
                (struct departure){.guest = xstrdup(guest->spec.name), .with_memory = true};
            order->force = force;
        }
    }
    plan_finish(plan, findings);
}
