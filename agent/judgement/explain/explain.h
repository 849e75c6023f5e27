/* Names the cause of a failure from any program's output, read as a stream in bounded memory.
 * Each explainer is for one thread at a time. */
#pragma once

#include "agent/shared/finding/finding.h"

struct explainer;

/* The first call compiles the rules, which takes a few milliseconds and megabytes. */
struct explainer *explainer_new(void);
/* Accepts NULL. */
void explainer_free(struct explainer *explainer);

/* Lets a fault that no rule knows get a guess at its cause. Call it before the first bytes. */
void explainer_allow_guesses(struct explainer *explainer);

/* Takes the output in pieces of any size. Feed several sources in whole lines. */
void explainer_feed(struct explainer *explainer, const void *bytes, size_t size);

/* Ends the input and adds the findings, root cause first; none if no line looks like a fault. At
 * most one is an error, and only where the output decides. Returns the number of lines read. */
size_t explainer_conclude(struct explainer *explainer, struct findings *findings);

#define AUTO_EXPLAINER CLEANUP(explainer_free_at)
static inline void explainer_free_at(struct explainer **explainer)
{
    explainer_free(*explainer);
}
