#include "guest/setup/rails.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "agent/shared/rdma/rails.h"
#include "guest/setup/fabric.h"
#include "guest/setup/fabric_state.h"
#include "guest/setup/files.h"
#include "guest/setup/waiting.h"

#include <unistd.h>

static struct identity_text mark_of(const struct fabric_config *rail)
{
    return text_equal(rail->type, "infiniband") ? guid_text(rail->port_guid)
                                                : address_text(rail->address);
}

void rails_prepare(const char *root, const struct guest_config *config, struct findings *findings)
{
    AUTO_FREE char *path = text_format("%s" RAILS_PATH, root);
    AUTO_STRINGS struct strings marks = {0};

    if (!config->further_rail_count) {
        unlink(path);
        return;
    }
    strings_add(&marks, mark_of(&config->fabric).text);
    for (size_t i = 0; i < config->further_rail_count; i++)
        strings_add(&marks, mark_of(&config->further_rails[i]).text);
    AUTO_FREE char *list = strings_join(&marks, ","), *line = text_format("%s\n", list);

    files_update(path, line, 0644, findings);
    /* Linux answers ARP for any of its addresses on any interface. Where rails share a switch,
     * peers would then send one rail's traffic to the other's port. */
    if (attribute_write("1", "%s/proc/sys/net/ipv4/conf/all/arp_ignore", root) < 0 ||
        attribute_write("2", "%s/proc/sys/net/ipv4/conf/all/arp_announce", root) < 0)
        findings_errno(findings, NULL, "cannot keep the rails' ARP apart");
}

bool rails_apply(const char *root, struct guest_config *config, const struct guest_config *previous,
                 double seconds_each, struct deadline deadline, struct findings *findings)
{
    bool all_new = true;

    for (size_t i = 0; i < config->further_rail_count; i++) {
        struct fabric_config *rail = &config->further_rails[i];
        const struct fabric_config *had =
            i < previous->further_rail_count ? &previous->further_rails[i] : NULL;

        rail->unproven =
            !fabric_apply(root, rail, had, waiting_at_most(seconds_each, deadline), findings);
        if (rail->unproven && had && !had->unproven) {
            record_clear(&fabric_config_type, rail);
            record_copy(&fabric_config_type, rail, had);
            all_new = false;
        }
    }
    return all_new;
}

unsigned rails_unset(const struct guest_config *config)
{
    unsigned unset = 0;

    for (size_t i = 1; i <= config->further_rail_count && i < RAILS_MOST; i++)
        unset |= (unsigned)!fabric_is_in_place(&config->further_rails[i - 1]) << i;
    return unset;
}
