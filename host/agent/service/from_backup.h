/* Takes into use the disks and the home that a restore has sent. What they replace stays until
 * they have been proven. */
#pragma once

#include "host/agent/service/host.h"

/* For a guest whose former disk has been set aside, as for a rebuild. */
int restored_disk_take(const char *cluster, const char *guest, struct findings *findings);

/* Serves it. If that fails, the former home is put back. No guest may be using either. */
void restored_home_take(struct host *host, const struct host_order *order,
                        struct findings *findings);
/* For an order that has a home. One that was to be restored must not be made empty instead. */
int restored_home_refuse_empty(const struct host_order *order, struct findings *findings);

/* A guest whose disk is set aside for a backup's must not get an empty one instead, as it would
 * after an unfinished rebuild: that would then replace the former disk for good. */
int restored_disk_await(const char *cluster, const char *guest, bool awaits,
                        struct findings *findings);
int restored_disk_refuse_empty(const char *cluster, const char *guest, struct findings *findings);
