/* Tells a guest's rails apart, and says which of them a finding is about. */
#include "agent/judgement/rules/judge.h"
#include "agent/shared/base/map.h"

struct rail_identity subject_identity(const struct subject *subject)
{
    return identity_on_rail(subject->described, subject->rail ? subject->rail - 1 : 0);
}

/* Drivers put ff:fe in the MAC's middle, and some flip its local bit. */
static bool guid_is_from_mac(uint64_t guid, uint64_t mac)
{
    uint64_t expected = mac >> 24 << 40 | UINT64_C(0xfffe) << 24 | (mac & 0xffffff);

    return ((guid ^ expected) & ~(UINT64_C(2) << 56)) == 0;
}

/* The node GUID is left when the address is gone, or the subnet manager has not been by. */
const struct port_facts *rail_port(const struct subject *subject)
{
    struct rail_identity identity = subject_identity(subject);
    const struct port_facts *by_node_guid = NULL;
    struct gid_entry gid;

    for (size_t i = 0; i < subject->facts->port_count; i++) {
        const struct port_facts *port = &subject->facts->ports[i];

        if (port->ethernet ? port_choose_gid(port, subject->address, &gid)
                           : port_guid(port) == identity.port_guid)
            return port;
        if (port->ethernet ? guid_is_from_mac(port->node_guid, identity.mac)
                           : port->node_guid == identity.node_guid)
            by_node_guid = port;
    }
    return by_node_guid;
}

static char *key_of(const struct finding *finding)
{
    AUTO_FREE char *where = strings_join(&finding->where, ",");

    return text_format("%d %d %s %s\n%s", finding->id, finding->severity, where, finding->cause,
                       finding->fix);
}

void rules_join_rails(struct findings *each, size_t count, struct findings *all)
{
    AUTO_MAP struct map rails_with = {0};

    for (size_t rail = 0; rail < count; rail++) {
        for (size_t i = 0; i < each[rail].count; i++) {
            AUTO_FREE char *key = key_of(each[rail].items[i]);

            map_put(&rails_with, key)->number |= UINT64_C(1) << rail;
        }
    }
    for (size_t rail = 0; rail < count; rail++) {
        for (size_t i = 0; i < each[rail].count; i++) {
            const struct finding *finding = each[rail].items[i];
            AUTO_FREE char *key = key_of(finding);
            bool on_all = map_find(&rails_with, key)->number == (UINT64_C(1) << count) - 1;

            if (on_all && rail)
                continue;
            struct finding *copy = findings_add_copy(all, finding, NULL);

            if (on_all)
                continue;
            free(copy->cause);
            copy->cause = text_format("on rail %zu, %s", rail + 1, finding->cause);
        }
        findings_clear(&each[rail]);
    }
}
