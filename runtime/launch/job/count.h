/* Counts of ranks, CPUs and the like, as flags and hostfiles give them. */
#pragma once

#include <stdbool.h>

/* Leaves *count alone unless the text is a whole number from 1 to WIRE_RANK_LIMIT. */
bool count_parse(const char *text, unsigned *count);
/* The same, but returns NULL or a complaint, which the caller frees. */
char *count_read(const char *text, unsigned *count);
