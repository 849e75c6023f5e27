/* What known messages mean. The table is rules/all.def. */
#pragma once

#include "agent/shared/finding/finding.h"

/* How much a message proves, strongest first. The strongest in a log is its root. */
enum strength {
    CAUSE,     /* states a fault that stops programs */
    SUSPECT,   /* a call failed on this node, for one of several reasons */
    CRASH,     /* a rank died, which a CAUSE or an earlier SUSPECT would explain */
    STATE,     /* states a fault that programs may survive */
    SYMPTOM,   /* traffic failed, as it also does when a peer dies */
    RAISED,    /* a runtime reported an error, which may be a fault or the end of a chain */
    SHAPE,     /* wording that any program may use, such as a file and an errno */
    EXIT,      /* a rank gave up, or was told to */
    INTERRUPT, /* someone ended the job, so nothing later is a cause */
    ECHO,      /* follows from a failure elsewhere */
    ASIDE,     /* worth a note, but often harmless */
    HINT,      /* no message, but the subject of a fault that no rule knows; see hint.h */
};

enum {
    MOST_CAUSES = 4
};

struct rule {
    enum strength strength;
    const char *pattern; /* see matcher.h; NULL for what listing.c finds */
    size_t cause_count;
    enum finding_id causes[MOST_CAUSES]; /* likeliest first; several never make an error */
    const char *meaning;
    const char *example; /* the tests check that it gives causes[0] */
    const char *fix;     /* for causes[0]; NULL for the usual one */
    const char *unless;  /* a pattern that voids the rule, anywhere in the log */
};

#define CAUSES(...)                                                                                \
    .cause_count = sizeof((enum finding_id[]){__VA_ARGS__}) / sizeof(enum finding_id),             \
    .causes = {__VA_ARGS__}

extern const struct rule rules[];
extern const size_t rule_count;
extern const struct rule hints[];
extern const size_t hint_count;

/* What to do if this cause of the rule is the right one. */
const char *fix_of(const struct rule *rule, enum finding_id id);
/* A command whose output would settle whether this is the cause, or NULL. */
const char *confirmation_of(enum finding_id id);
