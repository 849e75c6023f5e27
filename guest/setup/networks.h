/* The guest's interfaces on bridges and libvirt networks. */
#pragma once

#include "agent/data/protocol/guest_config.h"
#include "agent/shared/base/deadline.h"

/* Also takes back the addresses that only `previous` has. */
void networks_apply(const struct guest_config *config, const struct guest_config *previous,
                    struct deadline deadline, struct findings *findings);

/* Part of that, for the services that a cloud image may have. NetworkManager must keep off the VFs
 * and the interfaces with a stated address: it would ask for a lease there, and clear the interface
 * when none comes. systemd-resolved gets the stated name servers. `root` is "" but in tests. */
void networks_tell_services(const char *root, const struct guest_config *config,
                            struct deadline deadline, struct findings *findings);
