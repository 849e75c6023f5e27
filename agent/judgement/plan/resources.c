#include "agent/judgement/plan/resources.h"

#include "agent/judgement/plan/cores.h"
#include "agent/judgement/plan/saving.h"
#include "agent/judgement/plan/seats.h"
#include "agent/shared/base/text.h"

struct resources {
    const struct site *site;
    const struct site_host *host;
    const struct hardware *hardware;
    struct core_ledger *cores;
    struct map holders; /* of devices, by address */
    struct map kept;    /* likewise, the names of guests that are resized and get theirs again */
};

static void hold(struct resources *resources, const char *cluster, const struct guest_spec *guest,
                 bool running)
{
    core_ledger_hold(resources->cores, guest, running);
    for (size_t i = 0; i < guest->equipment.device_count; i++)
        map_set_text(&resources->holders, guest->equipment.devices[i].address, "guest %s%s%s",
                     guest->name, cluster ? " of cluster " : "", cluster ? cluster : "");
}

static void hold_adapter(struct resources *resources, const char *address)
{
    const struct adapter_facts *adapter =
        inventory_find_adapter(&resources->host->inventory, address);

    map_set_text(&resources->holders, address, "the fabric of a cluster");
    for (size_t i = 0; adapter && i < adapter->vf_count; i++)
        map_set_text(&resources->holders, adapter->vfs[i].address, "the fabric of a cluster");
}

struct resources *resources_open(const struct plan *plan, size_t host,
                                 const struct host_rails *rails)
{
    struct resources *resources = xcalloc(1, sizeof *resources);
    const struct inventory *inventory = &plan->site->hosts[host].inventory;
    const struct cluster_record *own = site_cluster(plan->site, &plan->site->hosts[host]);
    unsigned reserved = plan->site->hosts[host].described->reserved_cores;

    resources->site = plan->site;
    resources->host = &plan->site->hosts[host];
    resources->hardware = &inventory->hardware;
    resources->cores =
        core_ledger_open(resources->hardware, rails->adapters[0]->address,
                         reserved ? reserved : hardware_default_reserve(resources->hardware));
    core_ledger_hold_foreign(resources->cores, inventory);
    for (size_t i = 0; i < plan->site->description->fabric.rail_count; i++)
        hold_adapter(resources, rails->adapters[i]->address);
    for (size_t i = 0; i < inventory->pool_count; i++)
        hold_adapter(resources, inventory->pools[i].adapter);
    for (size_t i = 0; i < inventory->cluster_count; i++) {
        const struct cluster_record *cluster = &inventory->clusters[i];

        for (size_t j = 0; j < cluster->guest_count; j++) {
            const struct guest_record *guest = &cluster->guests[j];

            if (cluster != own ? !guest->vacated
                               : strings_contain(&plan->hosts[host].leaving, guest->spec.name))
                hold(resources, cluster->spec.name, &guest->spec, guest->state.running);
            else if (cluster == own && guest->state.running &&
                     (guest->removing ||
                      strings_contain(&plan->hosts[host].order.remove, guest->spec.name)))
                core_ledger_refund(resources->cores, &guest->spec);
        }
    }
    return resources;
}

void resources_close(struct resources *resources)
{
    core_ledger_close(resources->cores);
    map_clear(&resources->holders);
    map_clear(&resources->kept);
    free(resources);
}

static bool has_networks(const struct resources *resources, const struct guest_spec *guest,
                         struct findings *findings)
{
    for (size_t i = 0; i < guest->equipment.network_count; i++) {
        const struct network_spec *network = &guest->equipment.networks[i];
        const struct strings *present =
            network->bridge ? &resources->hardware->bridges : &resources->hardware->networks;
        const char *name = network->bridge ? network->bridge : network->network;

        if (strings_contain(present, name))
            continue;
        AUTO_FREE char *others = strings_join(present, ", ");

        finding_evidence(findings_error(findings, FINDING_NETWORK_MISSING, guest->name,
                                        "%s has no %s %s", resources->host->name,
                                        network->bridge ? "bridge" : "active libvirt network",
                                        name),
                         "it has %s", present->count ? others : "none");
        return false;
    }
    return true;
}

static bool wants_same_devices(const struct strings *wanted, const struct equipment *had)
{
    for (size_t i = 0; i < wanted->count && i < had->device_count; i++) {
        if (!text_equal(wanted->items[i], had->devices[i].wanted))
            return false;
    }
    return wanted->count == had->device_count;
}

static void seat_rails(const struct resources *resources, struct equipment *equipment)
{
    for (size_t i = 0; i < equipment->further_rail_count; i++) {
        struct rail_spec *rail = &equipment->further_rails[i];

        if (rail->adapter)
            rail->cell =
                core_ledger_cell_of(resources->cores, &equipment->placement, rail->adapter);
    }
}

/* Two devices of one model are not the same: a drive has the guest's data on it. */
static void keep_devices(struct resources *resources, const struct planned_guest *guest)
{
    const struct equipment *had = &guest->record->spec.equipment;
    const struct strings *wanted = &guest->described->devices;

    for (size_t i = 0; i < wanted->count; i++) {
        for (size_t j = 0; j < had->device_count; j++) {
            if (text_equal(had->devices[j].wanted, wanted->items[i]) &&
                !map_find(&resources->kept, had->devices[j].address)) {
                map_set_text(&resources->kept, had->devices[j].address, "%s", guest->spec.name);
                break;
            }
        }
    }
}

bool resources_keep(struct resources *resources, struct planned_guest *guest,
                    struct findings *findings)
{
    const struct guest_spec *had = &guest->record->spec;
    const struct placement_spec *placement = &had->equipment.placement;
    struct equipment *equipment = &guest->spec.equipment;

    if (had->cpus != guest->spec.cpus || had->memory_bytes != guest->spec.memory_bytes ||
        had->equipment.page_bytes != equipment->page_bytes ||
        had->equipment.without_smt != equipment->without_smt ||
        !wants_same_devices(&guest->described->devices, &had->equipment) ||
        (placement->shared_cpus.count && !resources->host->described->overcommit) ||
        !core_ledger_knows(resources->cores, placement)) {
        if (guest->record->state.running)
            core_ledger_refund(resources->cores, had);
        keep_devices(resources, guest);
        return false;
    }
    has_networks(resources, &guest->spec, findings);
    record_copy(&placement_spec_type, &equipment->placement, placement);
    for (size_t i = 0; i < had->equipment.device_count; i++)
        record_copy(&device_spec_type, APPEND(equipment->devices, equipment->device_count),
                    &had->equipment.devices[i]);
    seat_rails(resources, equipment);
    /* A guest that was made without them has other buses. */
    if (had->equipment.seat_count)
        seats_give(resources->host, &guest->spec, findings);
    hold(resources, NULL, had, guest->record->state.running);
    return true;
}

static bool has_device(const struct equipment *equipment, const char *address)
{
    for (size_t i = 0; i < equipment->device_count; i++) {
        if (text_equal(equipment->devices[i].address, address))
            return true;
    }
    return false;
}

/* NULL if the guest may have the device. Caller frees. */
static char *holder_of(const struct resources *resources, const struct planned_guest *guest,
                       const struct equipment *chosen, const char *wanted,
                       const struct host_device *device)
{
    const char *holder = map_text(&resources->holders, device->address);
    const char *keeper = map_text(&resources->kept, device->address);

    if (holder)
        return xstrdup(holder);
    if (keeper && !text_equal(keeper, guest->spec.name))
        return text_format("guest %s", keeper);
    if (has_device(chosen, device->address) ||
        (!text_equal(wanted, device->address) &&
         strings_contain(&guest->described->devices, device->address)))
        return xstrdup("this guest");
    return xstrdup(device->holder);
}

/* Higher is better: one that is kept for the guest, then in the IOMMU group of one that is chosen,
 * then on the switch of one of the guest's adapters, then on a node of the guest. Each breaks the
 * ties of those before it. */
static int merit(const struct resources *resources, const struct planned_guest *guest,
                 const struct equipment *chosen, const struct host_device *device)
{
    const struct hardware *hardware = resources->hardware;
    bool is_kept = map_find(&resources->kept, device->address);
    bool in_group = false, on_node = false;

    for (size_t i = 0; i < device->group_mates.count; i++)
        in_group |= has_device(chosen, device->group_mates.items[i]);
    for (size_t i = 0; device->node < hardware->node_count && i < chosen->placement.cell_count; i++)
        on_node |= chosen->placement.cells[i].node == hardware->nodes[device->node].number;
    return 8 * is_kept + 4 * in_group + 2 * device_is_beside_rail(hardware, &guest->spec, device) +
           on_node;
}

static bool matches(const struct host_device *device, const char *wanted)
{
    return text_equal(device->address, wanted) || text_equal(device->id, wanted);
}

static bool choose_device(const struct resources *resources, const struct planned_guest *guest,
                          const char *wanted, struct equipment *chosen, struct findings *findings)
{
    const struct host_device *first = resources->hardware->devices, *best = NULL, *device;
    const struct host_device *end = first + resources->hardware->device_count;
    AUTO_STRINGS struct strings taken = {0};

    for (device = first; device < end; device++) {
        if (!matches(device, wanted))
            continue;
        AUTO_FREE char *holder = holder_of(resources, guest, chosen, wanted, device);

        if (holder)
            strings_addf(&taken, "%s belongs to %s", device->address, holder);
        else if (!best ||
                 merit(resources, guest, chosen, device) > merit(resources, guest, chosen, best))
            best = device;
    }
    if (best) {
        *APPEND(chosen->devices, chosen->device_count) = (struct device_spec){
            xstrdup(best->address), xstrdup(wanted),
            core_ledger_cell_of(resources->cores, &chosen->placement, best->address)};
        return true;
    }
    struct finding *finding = findings_error(findings, FINDING_DEVICE_UNAVAILABLE, guest->spec.name,
                                             "%s has no %sdevice %s", resources->host->name,
                                             taken.count ? "free " : "", wanted);

    for (size_t i = 0; i < taken.count; i++)
        finding_evidence(finding, "%s", taken.items[i]);
    return false;
}

static bool is_isolated(const struct resources *resources, const char *guest,
                        const struct equipment *chosen, const char *address,
                        struct findings *findings)
{
    const struct host_device *device = hardware_find_device(resources->hardware, address);

    if (!device->has_iommu_group) {
        findings_error(findings, FINDING_IOMMU_OFF, guest, "%s on %s is in no IOMMU group", address,
                       resources->host->name);
        return false;
    }
    for (size_t i = 0; i < device->group_mates.count; i++) {
        if (has_device(chosen, device->group_mates.items[i]))
            continue;
        finding_fix(findings_error(findings, FINDING_IOMMU_GROUP_SHARED, guest,
                                   "%s on %s shares its IOMMU group with %s", address,
                                   resources->host->name, device->group_mates.items[i]),
                    "list the whole group under devices, or move the card to a slot with ACS");
        return false;
    }
    return true;
}

static bool choose_placement(const struct resources *resources, const struct guest_spec *guest,
                             struct placement_spec *placement, struct findings *findings)
{
    uint64_t page_bytes = guest->equipment.page_bytes;

    switch (core_ledger_choose(resources->cores, guest, resources->host->described->overcommit,
                               placement)) {
    case SHORT_OF_CORES:
        core_ledger_explain(resources->cores, 0,
                            findings_error(findings, FINDING_CORES_SHORT, guest->name,
                                           "%s has too few free cores for %u CPU%s",
                                           resources->host->name, guest->cpus,
                                           guest->cpus == 1 ? "" : "s"));
        return false;
    case SHORT_OF_HUGE_PAGES:
        core_ledger_explain(
            resources->cores, page_bytes,
            findings_error(findings, FINDING_HUGEPAGES_SHORT, guest->name,
                           "%s lacks %ju free huge pages of %s beside its free cores",
                           resources->host->name, (uintmax_t)(guest->memory_bytes / page_bytes),
                           size_text(page_bytes).text));
        return false;
    default:
        return true;
    }
}

/* The best place may not have the shape that the guest runs with, although there is room for that.
 */
static bool fit_to_memory(const struct resources *resources, const struct planned_guest *guest,
                          struct placement_spec *placement, struct findings *findings)
{
    const struct placement_spec *before = &guest->record->spec.equipment.placement;

    if (!placements_look_alike(before, placement, guest->spec.cpus))
        core_ledger_imitate(resources->cores, &guest->spec, before,
                            resources->host->described->overcommit, placement);
    return memory_fits_place(resources->site, guest, resources->host, placement, findings);
}

/* Fills the placement and the devices of `chosen`. */
static bool choose(const struct resources *resources, const struct planned_guest *guest,
                   struct equipment *chosen, struct findings *findings)
{
    const struct strings *wanted = &guest->described->devices;
    const char *name = guest->spec.name;
    bool fits =
        has_networks(resources, &guest->spec, findings) &&
        choose_placement(resources, &guest->spec, &chosen->placement, findings) &&
        (!guest->keeps_memory || fit_to_memory(resources, guest, &chosen->placement, findings));

    for (size_t i = 0; fits && i < wanted->count; i++)
        fits = choose_device(resources, guest, wanted->items[i], chosen, findings);
    for (size_t i = 0; fits && i < chosen->device_count; i++)
        fits = is_isolated(resources, name, chosen, chosen->devices[i].address, findings);
    return fits;
}

bool resources_has_room(const struct resources *resources, const struct planned_guest *guest,
                        struct findings *findings)
{
    AUTO_FINDINGS struct findings unwanted = {0};
    struct equipment trial = {0};
    bool fits = choose(resources, guest, &trial, findings ? findings : &unwanted);

    record_clear(&equipment_type, &trial);
    return fits;
}

void resources_give(struct resources *resources, struct planned_guest *guest,
                    struct findings *findings)
{
    if (!choose(resources, guest, &guest->spec.equipment, findings))
        return;
    seat_rails(resources, &guest->spec.equipment);
    seats_give(resources->host, &guest->spec, findings);
    hold(resources, NULL, &guest->spec, false);
}

bool guests_need_alike(const struct planned_guest *left, const struct planned_guest *right)
{
    const struct equipment *one = &left->spec.equipment, *other = &right->spec.equipment;

    for (size_t i = 0; i < one->network_count && i < other->network_count; i++) {
        if (!text_equal(one->networks[i].bridge, other->networks[i].bridge) ||
            !text_equal(one->networks[i].network, other->networks[i].network))
            return false;
    }
    return !left->keeps_memory && !right->keeps_memory &&
           left->spec.memory_bytes == right->spec.memory_bytes &&
           left->spec.cpus == right->spec.cpus && one->page_bytes == other->page_bytes &&
           one->without_smt == other->without_smt && one->network_count == other->network_count &&
           left->described->devices.items == right->described->devices.items;
}
