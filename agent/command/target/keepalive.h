/* A host's agent ends a session that has been silent for two hours, and with it the lock and any
 * snapshots. A host can wait longer than that while others copy. So a thread greets every idle
 * link. It must not run while a person is asked, who could then hold the locks for ever. */
#pragma once

#include "agent/command/target/host_link.h"

#define KEEPALIVE_SECONDS 600.0

/* The links must outlast it, and can be used as usual meanwhile. */
struct keepalive *keepalive_start(struct host_link *links, size_t count, double seconds);
#define AUTO_KEEPALIVE CLEANUP(keepalive_stop) struct keepalive
void keepalive_stop(struct keepalive **keepalive);
