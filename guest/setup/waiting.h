/* What setting up waits for, or last failed of. A host that asks is told at once; `status` reads it
 * from a file. */
#pragma once

#include "agent/shared/base/deadline.h"
#include "agent/shared/base/memory.h"

/* `host` is a connection, or -1. The path must last. */
void waiting_report_to(int host, const char *path);
/* The format ends the sentence "It is waiting for ...". */
void waiting_for(const char *format, ...) PRINTF(1);
/* `failure` is NULL if all went well. */
void waiting_end(const char *failure);

/* That many seconds from now, or the deadline if it comes first. */
struct deadline waiting_at_most(double seconds, struct deadline deadline);
