/* The shared home and the description's mounts. */
#pragma once

#include "agent/data/protocol/guest_config.h"
#include "agent/shared/base/deadline.h"

/* Also unmounts what only `previous` has, but not until each new mount has been tried and works.
 * Returns false if one did not, and so the previous ones stay. Without `has_network`, only virtiofs
 * is tried. */
bool mounts_apply(const struct guest_config *config, const struct guest_config *previous,
                  bool has_network, struct deadline deadline, struct findings *findings);

/* Asks only the kernel's table, so a server that is away cannot make it hang. */
bool mounts_are_in_place(const struct guest_config *config);
/* Whether a table like /proc/self/mounts has it, and no later mount on a folder above hides it. */
bool mount_is_visible(const char *table_path, const struct mount_config *mount);
/* False, with a finding, if any part of the absolute path is a symbolic link. */
bool mount_path_is_direct(const char *path, struct findings *findings);
/* False if there is a shared home, and its server takes no connection within a few seconds. */
bool mounts_home_answers(const struct guest_config *config);
/* The address of the shared home's server; 0 for NULL. */
uint32_t mount_home_server(const struct mount_config *home);
