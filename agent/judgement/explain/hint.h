/* Guesses the kind of a fault that no rule knows, from what its line speaks of. */
#pragma once

#include "agent/judgement/explain/lines.h"
#include "agent/judgement/explain/rules.h"

/* The first row of rules/hints.def that fits the line, or NULL. Sets where its match ends. */
const struct rule *hint_for(const struct line *line, size_t *end);
