/* The shared home's part in a change, and in coming back after a reboot. */
#pragma once

#include "host/agent/service/host.h"

/* Records the home, readies its adapter and has it served. `vfs` is the size for a new pool.
 * If that fails for a restored home that was never served, the former one is put back. */
int home_bring_up(struct host *host, const struct home_spec *spec, unsigned vfs,
                  struct findings *findings);
/* The same, but the home also keeps the clients that it had: a guest that fails to take a new
 * address goes on with its old one. */
int home_admit(struct host *host, const struct home_spec *spec, unsigned vfs,
               struct findings *findings);
/* Brings up the homes that are recorded on an adapter. */
void homes_restore(struct host *host, const char *adapter, struct findings *findings);
