/* A host's agent ends a session that has been silent for two hours, and with it the lock and the
 * snapshots. A host can wait longer than that, for its turn or while this machine reads a large
 * backup. So a thread greets every link that is not in use. */
#pragma once

#include "agent/command/target/host_link.h"

#define KEEPALIVE_SECONDS 600.0

struct keepalive;

/* Borrows the links until keepalive_stop. */
struct keepalive *keepalive_start(struct host_link *links, size_t count, double seconds);
/* Frees it. Returns -1 with the findings of any link that was lost, and not borrowed since. */
int keepalive_stop(struct keepalive *keepalive, struct findings *findings);

/* A link may be used only between these two. If it was lost meanwhile, the first says why. */
struct host_link *keepalive_borrow(struct keepalive *keepalive, size_t index,
                                   struct findings *findings);
void keepalive_return(struct keepalive *keepalive, size_t index);
