#include "agent/judgement/plan/claims.h"

#include "agent/data/description/identity.h"
#include "agent/judgement/plan/home.h"
#include "agent/shared/base/address.h"
#include "agent/shared/base/text.h"

/* Keys are the text forms of identities, which differ by kind. Values say who holds them. */
struct ledger {
    const struct plan *plan;
    bool infiniband;
    struct map *holders;
    struct findings *findings;
};

static void enter_hardware(struct ledger *ledger, uint64_t mac, uint64_t node_guid,
                           uint64_t port_guid, const char *holder)
{
    if (!ledger->infiniband && mac)
        map_set_text(ledger->holders, mac_text(mac).text, "%s", holder);
    if (ledger->infiniband && node_guid)
        map_set_text(ledger->holders, guid_text(node_guid).text, "%s", holder);
    if (ledger->infiniband && port_guid)
        map_set_text(ledger->holders, guid_text(port_guid).text, "%s", holder);
}

static bool has_guest_on(const struct cluster_record *cluster, const char *adapter, size_t vf)
{
    for (size_t i = 0; cluster && i < cluster->guest_count; i++) {
        if (guest_has_vf(&cluster->guests[i].spec, adapter, vf))
            return true;
    }
    return false;
}

/* A guest's VF carries the guest's own identity, whatever else names or has taken that VF. */
static void enter_adapter(struct ledger *ledger, const struct site_host *host,
                          const struct adapter_facts *adapter)
{
    const struct cluster_record *cluster = site_cluster(ledger->plan->site, host);
    AUTO_FREE char *own = text_format("%s on %s", adapter_name(adapter), host->name);

    enter_hardware(ledger, 0, adapter->guid, 0, own);
    for (const struct vf_facts *vf = adapter->vfs; vf < adapter->vfs + adapter->vf_count; vf++) {
        if (!vf->holder || has_guest_on(cluster, adapter->address, (size_t)(vf - adapter->vfs)))
            continue;
        AUTO_FREE char *holder = text_format("the VF of %s on %s", vf->holder, host->name);

        enter_hardware(ledger, vf->ethernet.mac, vf->infiniband.node_guid, vf->infiniband.port_guid,
                       holder);
    }
}

static bool share_a_network(const struct cluster_spec *left, const struct cluster_spec *right)
{
    return cluster_is_infiniband(left) == cluster_is_infiniband(right) &&
           left->vlan == right->vlan && left->pkey == right->pkey;
}

static void refuse_shared_tenancy(struct ledger *ledger, const struct site_host *host,
                                  const struct cluster_spec *other)
{
    if (other->pkey)
        findings_error(ledger->findings, FINDING_TENANT_CONFLICT, host->name,
                       "cluster %s holds P_Key 0x%04x", other->name, other->pkey);
    if (other->vlan)
        findings_error(ledger->findings, FINDING_TENANT_CONFLICT, host->name,
                       "cluster %s holds VLAN %u", other->name, other->vlan);
}

/* Enters another cluster, or this one's orphans, except those that are `removed`. */
static void enter_cluster(struct ledger *ledger, const struct site_host *host,
                          const struct cluster_record *cluster, const struct strings *removed)
{
    const struct cluster_spec *settings = &ledger->plan->settings;
    bool same_network = share_a_network(settings, &cluster->spec);

    if (same_network && cluster->guest_count && !text_equal(settings->name, cluster->spec.name))
        refuse_shared_tenancy(ledger, host, &cluster->spec);
    for (size_t i = 0; i < cluster->guest_count; i++) {
        const struct guest_spec *guest = &cluster->guests[i].spec;

        if (strings_contain(removed, guest->name))
            continue;
        AUTO_FREE char *holder = text_format("guest %s of cluster %s on %s", guest->name,
                                             cluster->spec.name, host->name);

        for (size_t j = 0; j < guest_rail_count(guest); j++) {
            struct rail_spec rail = guest_rail(guest, j);

            enter_hardware(ledger, rail.mac, rail.node_guid, rail.port_guid, holder);
            if (same_network)
                map_set_text(ledger->holders, address_text(rail.address).text, "%s", holder);
        }
    }
}

static void enter_homes(struct ledger *ledger, const struct site_host *host)
{
    const struct cluster_spec *settings = &ledger->plan->settings;

    for (size_t i = 0; i < host->inventory.home_count; i++) {
        const struct home_spec *home = &host->inventory.homes[i].spec;
        /* One that is being replaced is served until its successor works. */
        bool is_other = !text_equal(home->cluster, settings->name) ||
                        (!home->off && !text_equal(host->name, settings->home_host) &&
                         !plan_moves_home(ledger->plan));

        if (is_other && home->infiniband == ledger->infiniband && home->vlan == settings->vlan &&
            home->pkey == settings->pkey)
            map_set_text(ledger->holders, address_text(home->address).text,
                         "the shared home of cluster %s", home->cluster);
    }
}

static void enter_others(struct ledger *ledger)
{
    const struct site *site = ledger->plan->site;

    for (size_t i = 0; i < site->host_count; i++) {
        const struct site_host *host = &site->hosts[i];
        const struct inventory *inventory = &host->inventory;
        const struct cluster_record *own = site_cluster(site, host);

        enter_homes(ledger, host);
        for (size_t j = 0; j < inventory->adapter_count; j++)
            enter_adapter(ledger, host, &inventory->adapters[j]);
        for (size_t j = 0; j < inventory->cluster_count; j++) {
            if (&inventory->clusters[j] != own)
                enter_cluster(ledger, host, &inventory->clusters[j], &(struct strings){0});
            else if (!host->described)
                enter_cluster(ledger, host, own, &ledger->plan->hosts[i].order.remove);
        }
    }
}

static bool is_free(struct ledger *ledger, enum finding_id id, const struct guest_spec *guest,
                    const char *kind, struct identity_text identity)
{
    const char *holder = map_text(ledger->holders, identity.text);

    if (holder)
        finding_fix(findings_error(ledger->findings, id, guest->name, "its %s, %s, belongs to %s",
                                   kind, identity.text, holder),
                    "give the guest another %s in the description", kind);
    return !holder;
}

static void judge_hardware(struct ledger *ledger, const struct guest_spec *guest)
{
    if (!ledger->infiniband)
        is_free(ledger, FINDING_IDENTITY_TAKEN, guest, "MAC", mac_text(guest->mac));
    else if (is_free(ledger, FINDING_GUID_INVALID, guest, "GUID", guid_text(guest->port_guid)))
        is_free(ledger, FINDING_GUID_INVALID, guest, "node GUID", guid_text(guest->node_guid));
}

/* Their identities cannot be stated, so the fixes differ from the first rail's. */
static void settle_further_rails(struct ledger *ledger, struct guest_spec *guest)
{
    for (size_t i = 1; i < guest_rail_count(guest); i++) {
        struct rail_spec *rail = &guest->equipment.further_rails[i - 1];

        rail->address =
            address_on_rail(&ledger->plan->site->description->fabric, guest->address, i);
        const struct identity_text claimed[] = {address_text(rail->address),
                                                ledger->infiniband ? guid_text(rail->port_guid)
                                                                   : mac_text(rail->mac)};

        for (size_t j = 0; j < COUNT_OF(claimed); j++) {
            const char *holder = map_text(ledger->holders, claimed[j].text);

            if (holder)
                finding_fix(findings_error(ledger->findings, FINDING_IDENTITY_TAKEN, guest->name,
                                           "%s, which it would have on rail %zu, belongs to %s",
                                           claimed[j].text, i + 1, holder),
                            j ? "give the cluster another seed"
                              : "give the rails other networks with fabric.further_subnets");
        }
    }
}

static uint32_t broadcast_of(const struct fabric_description *fabric)
{
    return fabric->subnet | UINT32_MAX >> fabric->prefix_length;
}

static bool is_in_subnet(const struct fabric_description *fabric, uint32_t address)
{
    return address > fabric->subnet && address < broadcast_of(fabric);
}

static bool is_held(const struct ledger *ledger, uint32_t address)
{
    return map_find(ledger->holders, address_text(address).text);
}

static bool is_held_on_any_rail(const struct ledger *ledger, uint32_t address)
{
    const struct fabric_description *fabric = &ledger->plan->site->description->fabric;

    for (size_t i = 0; i < fabric->rail_count; i++) {
        if (is_held(ledger, address_on_rail(fabric, address, i)))
            return true;
    }
    return false;
}

static void hold_address(struct ledger *ledger, const struct guest_spec *guest)
{
    if (is_free(ledger, FINDING_IDENTITY_TAKEN, guest, "address", address_text(guest->address)))
        map_set_text(ledger->holders, address_text(guest->address).text, "guest %s", guest->name);
}

static void assign_addresses(struct ledger *ledger, struct planned_guest *guests, size_t count)
{
    const struct fabric_description *fabric = &ledger->plan->site->description->fabric;
    uint32_t next = fabric->subnet + 1;

    /* Those that guests have come first, so that a newcomer is the one to be refused. */
    for (size_t i = 0; i < count; i++) {
        uint32_t had = guests[i].record ? guests[i].record->spec.address : 0;

        if (is_in_subnet(fabric, had) && !guests[i].described->address &&
            !guests[i].record->removing) {
            guests[i].spec.address = had;
            hold_address(ledger, &guests[i].spec);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (guests[i].described->address) {
            guests[i].spec.address = guests[i].described->address;
            hold_address(ledger, &guests[i].spec);
        }
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t had = guests[i].record ? guests[i].record->spec.address : 0;

        if (!guests[i].spec.address && is_in_subnet(fabric, had) && !is_held(ledger, had)) {
            guests[i].spec.address = had;
            hold_address(ledger, &guests[i].spec);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (guests[i].spec.address)
            continue;
        while (is_in_subnet(fabric, next) && is_held_on_any_rail(ledger, next))
            next++;
        if (!is_in_subnet(fabric, next)) {
            finding_fix(findings_error(ledger->findings, FINDING_IDENTITY_TAKEN,
                                       guests[i].spec.name, "there is no address free in %s/%u",
                                       address_text(fabric->subnet).text, fabric->prefix_length),
                        "give the fabric a wider subnet; or, if other clusters share it, a vlan or "
                        "pkey of its own");
            return;
        }
        guests[i].spec.address = next++;
    }
}

/* Leaves the home the address that it has, or 0 if that is outside the subnet or another's. */
static void keep_home_address(struct ledger *ledger, uint32_t *address)
{
    if (!is_in_subnet(&ledger->plan->site->description->fabric, *address) ||
        is_held(ledger, *address))
        *address = 0;
    else
        map_set_text(ledger->holders, address_text(*address).text, "the shared home");
}

/* The highest that is free, since guests take the lowest. */
static uint32_t choose_home_address(struct ledger *ledger)
{
    const struct fabric_description *fabric = &ledger->plan->site->description->fabric;
    uint32_t address = broadcast_of(fabric) - 1;

    while (is_held(ledger, address))
        address--;
    if (!is_in_subnet(fabric, address))
        finding_fix(findings_error(ledger->findings, FINDING_IDENTITY_TAKEN, NULL,
                                   "%s/%u has no address left for the shared home",
                                   address_text(fabric->subnet).text, fabric->prefix_length),
                    "give the fabric a wider subnet, or describe home: {shared: false}");
    return address;
}

void claim_identities(struct plan *plan, struct findings *findings)
{
    AUTO_MAP struct map holders = {0};
    struct ledger ledger = {plan, cluster_is_infiniband(&plan->settings), &holders, findings};
    size_t count = plan->site->description->guest_count;

    enter_others(&ledger);
    for (size_t i = 0; i < count; i++)
        judge_hardware(&ledger, &plan->guests[i].spec);
    keep_home_address(&ledger, &plan->settings.home_address);
    assign_addresses(&ledger, plan->guests, count);
    for (size_t i = 0; i < count && plan->guests[i].spec.address; i++)
        settle_further_rails(&ledger, &plan->guests[i].spec);
    if (plan->settings.home_host && !plan->settings.home_address && !findings_failed(findings))
        plan->settings.home_address = choose_home_address(&ledger);
}
