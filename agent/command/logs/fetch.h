/* Reads a guest's journal: see agent/data/protocol/guest_log.h. */
#pragma once

#include "agent/command/logs/entries.h"
#include "agent/data/description/description.h"
#include "agent/shared/stream/node.h"

enum {
    /* About what fits in the output that process_run keeps. */
    LOG_MOST_ENTRIES = 30000
};

enum log_source {
    LOG_NOWHERE,
    LOG_FROM_HOST, /* only its copy, and a warning says why */
    LOG_FROM_GUEST,
};

/* Fills the log with the last entries that the guest or its host's copy has, and `node` with the
 * way to the guest. */
enum log_source log_fetch(const struct description *description, char *guest, unsigned most,
                          struct log *log, struct node *node, struct findings *findings);

/* The last step of log_fetch: takes what process_run kept of the guest's answer, newest entry
 * first, and settles the log. Warns if the oldest entries did not fit. Cuts the output up. */
void log_add_answer(struct log *log, char *output, unsigned most, const char *guest,
                    struct findings *findings);

/* The loop of log_follow. A line of its own stands in for an entry that is too long to hold. */
void log_print_as_they_come(FILE *stream, FILE *lines);

/* Prints the entries that come after those of the log, until the guest is lost. */
void log_follow(FILE *stream, const struct node *node, const struct log *log,
                struct findings *findings);
