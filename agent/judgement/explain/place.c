#include "agent/judgement/explain/place.h"

#include "agent/shared/base/text.h"

#include <regex.h>
#include <stdio.h>

#define NODE "([a-z][a-z0-9_.-]*[a-z0-9])"
#define RANK "([0-9]{1,8})"
#define PID "[0-9]+"

enum field {
    THE_LINE,
    JUST_BEFORE,
    JUST_AFTER,
};

/* Tried in order. The numbers are those of the groups that hold the node and the rank. */
static const struct form {
    enum field field;
    const char *expression;
    int node, rank;
} forms[] = {
    {JUST_BEFORE, ".*rank " RANK " with pid " PID " on node " NODE ".{0,60}$", 2, 1},
    {JUST_BEFORE, ".*rank " RANK " pid " PID " running at " NODE ".{0,60}$", 2, 1},
    {JUST_BEFORE, ".*pid " PID " running at " NODE ".{0,40}$", 1, 0},
    {JUST_BEFORE, ".*error: " NODE ": tasks? " RANK ": .{0,30}$", 1, 2},
    {THE_LINE, "error: " NODE ": tasks ", 1, 0},
    {THE_LINE, "\\[proxy:[0-9:]+@" NODE "]", 1, 0},
    {THE_LINE, "\\[" NODE ":mpi_rank_" RANK "]", 1, 2},
    {THE_LINE, "\\[" NODE "]\\[\\[[0-9]+,[0-9]+]," RANK "]", 1, 2},
    {THE_LINE, "\\[" NODE ":(" PID " *[]:]|mpispawn)", 1, 0},
    {THE_LINE, "^[> ]*" NODE "[:.](pid|rank)?" PID "[.:]", 1, 0},
    {THE_LINE, "\\[[0-9]+," RANK "]<std", 0, 1},
    {THE_LINE, "^[> ]*" RANK ": ", 0, 1},
    {THE_LINE, "^[> ]*\\[" RANK "] ", 0, 1},
    {THE_LINE, "(\\(rank:? |by )(rank )?" RANK "( in comm|, pid)", 0, 3},
    {JUST_AFTER, "^ on rank " RANK, 0, 1},
    {JUST_AFTER, "^(-?[^-])*(local host|hostname): " NODE, 3, 0},
};

static void apply(const struct form *form, const regex_t *expression,
                  const struct sighting *sighting, struct place *place)
{
    const char *texts[] = {sighting->end.text, sighting->before, sighting->after};
    const char *text = texts[form->field];
    regmatch_t groups[4];

    if (!text || regexec(expression, text, COUNT_OF(groups), groups, 0) != 0)
        return;
    if (form->node && !*place->node)
        snprintf(place->node, sizeof place->node, "%.*s",
                 (int)(groups[form->node].rm_eo - groups[form->node].rm_so),
                 text + groups[form->node].rm_so);
    if (form->rank && place->rank < 0)
        place->rank = (int)strtol(text + groups[form->rank].rm_so, NULL, 10);
}

void places_of(const struct clue *clue, struct place places[SIGHTINGS_KEPT])
{
    for (size_t i = 0; i < clue->sighting_count; i++)
        places[i] = (struct place){.rank = -1};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        regex_t expression;

        if (regcomp(&expression, forms[i].expression, REG_EXTENDED | REG_ICASE) != 0)
            continue;
        for (size_t j = 0; j < clue->sighting_count; j++)
            apply(&forms[i], &expression, &clue->sightings[j], &places[j]);
        regfree(&expression);
    }
}
