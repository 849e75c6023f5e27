#include "host/agent/service/home.h"

#include "agent/shared/base/text.h"
#include "host/agent/adapter/scan.h"
#include "host/agent/home/store.h"
#include "host/agent/service/guest_vfs.h"

int home_bring_up(struct host *host, const struct home_spec *spec, unsigned vfs,
                  struct findings *findings)
{
    const struct cluster_spec link = {.fabric = spec->infiniband ? "infiniband" : "roce",
                                      .mtu = spec->mtu};
    AUTO_ADAPTER struct adapter_facts adapter = {0};

    if (home_save(spec, findings) == 0 &&
        pool_bring_up(host, &link, spec->adapter, vfs, &adapter, findings) == 0 &&
        home_serve(spec->cluster, findings) == 0)
        return 0;
    home_swap_back(spec->cluster, findings);
    return -1;
}

int home_admit(struct host *host, const struct home_spec *spec, unsigned vfs,
               struct findings *findings)
{
    AUTO_STRINGS struct strings clients = {0};
    struct home_spec meanwhile = *spec;
    struct home_record had;
    bool was_served = home_load(spec->cluster, &had) && !had.spec.off;

    strings_extend(&clients, strings_vector(&spec->clients));
    for (size_t i = 0; was_served && i < had.spec.clients.count; i++) {
        if (!strings_contain(&spec->clients, had.spec.clients.items[i]))
            strings_add(&clients, had.spec.clients.items[i]);
    }
    record_clear(&home_record_type, &had);
    meanwhile.clients = clients;
    return home_bring_up(host, &meanwhile, vfs, findings);
}

void homes_restore(struct host *host, const char *adapter, struct findings *findings)
{
    struct inventory inventory = {0};

    homes_gather(&inventory);
    for (size_t i = 0; i < inventory.home_count; i++) {
        /* One with no file is lost, or was being made or removed, and waits for a command. */
        if (inventory.homes[i].has_file && !inventory.homes[i].spec.off &&
            text_equal(inventory.homes[i].spec.adapter, adapter))
            home_bring_up(host, &inventory.homes[i].spec, 0, findings);
    }
    record_clear(&inventory_type, &inventory);
}
