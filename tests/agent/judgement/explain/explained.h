#pragma once

#include "agent/judgement/explain/explain.h"

/* The findings for a log that arrives in pieces of the given size. */
static inline struct findings explained(const char *log, size_t size, size_t piece)
{
    AUTO_EXPLAINER struct explainer *explainer = explainer_new();
    struct findings findings = {0};

    explainer_allow_guesses(explainer);
    for (size_t done = 0; done < size; done += piece)
        explainer_feed(explainer, log + done, size - done < piece ? size - done : piece);
    explainer_conclude(explainer, &findings);
    return findings;
}
