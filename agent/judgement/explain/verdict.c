#include "agent/judgement/explain/verdict.h"

#include "agent/judgement/explain/place.h"
#include "agent/shared/base/text.h"

#include <ctype.h>
#include <sys/param.h>

enum {
    MOST_CANDIDATES = 4,
    PROOFS_SHOWN = 4,
    ECHOES_SHOWN = 4,

    STEP = 8, /* between the standings of two strengths, which leaves room for the exceptions */
    LISTING_FIRST = STEP * CRASH - 3,
    RAISED_FIRST,
    SHAPE_FIRST,

    ONE_MESSAGE = 120, /* in letters and digits */
};

struct weighed {
    const struct clue *clue;
    int standing; /* lower is nearer to the root */
    bool told;    /* it is the proof of some finding */
};

/* Where the log first shows each kind of trouble; UINT64_MAX if it does not. */
struct onset {
    uint64_t crash, symptom, shape, exit, any;
};

struct verdict {
    struct onset onset;
    struct weighed *clues; /* the root first */
    size_t count;
    struct findings findings;
};

static enum strength strength_of(const struct weighed *weighed)
{
    return weighed->clue->rule->strength;
}

static struct onset onset_of(const struct clue *clues, size_t count)
{
    struct onset onset = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};

    for (const struct clue *clue = clues; clue < clues + count; clue++) {
        if (!clue->count || clue->late || clue->rule->strength == ASIDE)
            continue;
        if (clue->rule->strength == CRASH)
            onset.crash = MIN(onset.crash, clue->order);
        if (clue->rule->strength == SYMPTOM)
            onset.symptom = MIN(onset.symptom, clue->order);
        if (clue->rule->strength == SHAPE)
            onset.shape = MIN(onset.shape, clue->finish);
        if (clue->rule->strength == EXIT)
            onset.exit = MIN(onset.exit, clue->order);
        onset.any = MIN(onset.any, clue->order);
    }
    return onset;
}

static bool shortly_before(uint64_t fault, uint64_t effect)
{
    return fault < effect && effect - fault <= FAULT_REACH;
}

/* Programs survive many such lines, so one counts only if it is near to how the job ended. */
static int shape_standing(const struct clue *clue, const struct onset *onset)
{
    if (clue->rule->cause_count == 1 && shortly_before(clue->finish, onset->crash))
        return SHAPE_FIRST;
    if (onset->exit != UINT64_MAX && clue->finish + FAULT_REACH < onset->exit)
        return STEP * EXIT + 1;
    return STEP * SHAPE + (clue->finish > onset->shape + ONE_MESSAGE);
}

static int standing_of(const struct clue *clue, const struct onset *onset)
{
    enum strength strength = clue->rule->strength;

    /* An interrupt cannot cause a fault that is stated outright; it may be from a second run. */
    if (clue->late && strength != ASIDE)
        return strength == CAUSE ? STEP * INTERRUPT - 1 : STEP * ECHO + 1;
    /* Whoever pasted a listing beside a crash saw a link between them. */
    if (strength == STATE && !clue->rule->pattern)
        return LISTING_FIRST;
    if (strength == SHAPE)
        return shape_standing(clue, onset);
    /* That a program gave up says less than the errno that it gave. */
    if (strength == RAISED && clue->rule->causes[0] == FINDING_PROGRAM_ERROR &&
        clue->finish < onset->shape && onset->shape - clue->finish <= ONE_MESSAGE)
        return STEP * SHAPE + 2;
    if (strength == RAISED && shortly_before(clue->finish, MIN(onset->crash, onset->symptom)))
        return RAISED_FIRST;
    if (strength == SUSPECT && clue->order > onset->crash)
        return STEP * CRASH + 1;
    return STEP * (int)strength;
}

/* Faults come in the order of the log. The rest, which ranks print in any order, go by the table,
 * which has the most telling first. */
static int by_standing(const void *left_clue, const void *right_clue)
{
    const struct weighed *left = left_clue, *right = right_clue;
    bool is_fault = left->standing <= STEP * SUSPECT || left->standing == RAISED_FIRST ||
                    left->standing == STEP * RAISED;

    if (left->standing != right->standing)
        return left->standing - right->standing;
    if (is_fault && left->clue->order != right->clue->order)
        return left->clue->order < right->clue->order ? -1 : 1;
    return left->clue < right->clue ? -1 : 1;
}

/* A general rule, such as that for a full disk, adds nothing to one that knows the whole message.
 */
static bool repeats_root(const struct weighed *other, const struct weighed *root)
{
    return other->clue->rule->pattern && root->clue->rule->pattern && other->clue->count == 1 &&
           other->clue->order >= root->clue->order && other->clue->finish <= root->clue->finish &&
           !clue_suggests(other->clue, root->clue->rule->causes[0]);
}

static struct verdict weigh(const struct clue *clues, size_t count)
{
    struct verdict verdict = {.onset = onset_of(clues, count)};
    size_t kept = 1;

    for (size_t i = 0; i < count; i++) {
        if (clues[i].count)
            *APPEND(verdict.clues, verdict.count) = (struct weighed){
                .clue = &clues[i], .standing = standing_of(&clues[i], &verdict.onset)};
    }
    if (!verdict.count)
        return verdict;
    qsort(verdict.clues, verdict.count, sizeof *verdict.clues, by_standing);
    for (size_t i = 1; i < verdict.count; i++) {
        if (!repeats_root(&verdict.clues[i], verdict.clues))
            verdict.clues[kept++] = verdict.clues[i];
    }
    verdict.count = kept;
    return verdict;
}

static bool is_failure(enum strength strength)
{
    return strength == CRASH || strength == SYMPTOM || strength == EXIT;
}

static bool names_a_place(const struct clue *clue)
{
    struct place places[SIGHTINGS_KEPT];

    places_of(clue, places);
    for (size_t i = 0; i < clue->sighting_count; i++) {
        if (*places[i].node || places[i].rank >= 0)
            return true;
    }
    return false;
}

/* A crash that no message ties to a rank or a node may be the launcher's, or a tool's. */
static bool crash_is_placed(const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->count; i++) {
        if (strength_of(&verdict->clues[i]) == CRASH && names_a_place(verdict->clues[i].clue))
            return true;
    }
    return false;
}

/* A module or a profile that was not read leaves the wrong programs and libraries on the paths. */
static bool may_explain(const struct clue *earlier, const struct clue *root)
{
    enum finding_id id = root->rule->causes[0], missing = earlier->rule->causes[0];

    return (id == FINDING_MPI_MISMATCH || id == FINDING_LIBRARY_MISSING ||
            id == FINDING_LIBRARY_MISMATCH || id == FINDING_PROGRAM_MISSING) &&
           (missing == FINDING_FILE_UNAVAILABLE || missing == FINDING_TOOL_MISSING) &&
           earlier->finish <= root->order;
}

static bool root_decides(const struct verdict *verdict, const struct fault_line *fault)
{
    const struct clue *root = verdict->clues[0].clue;
    enum strength strength = root->rule->strength;

    if (root->late || root->rule->cause_count > 1)
        return false;
    for (size_t i = 1; i < verdict->count; i++) {
        if (may_explain(verdict->clues[i].clue, root))
            return false;
    }
    /* A job that outlived the fault and then failed in another way was not stopped by it. */
    for (size_t i = 1; strength == STATE && i < verdict->count; i++) {
        const struct weighed *other = &verdict->clues[i];

        if (is_failure(strength_of(other)) && !clue_suggests(other->clue, root->rule->causes[0]))
            return false;
    }
    return strength == CAUSE || (strength == CRASH && crash_is_placed(verdict)) ||
           (strength == STATE && (fault->wording != WORDING_LABELLED || !root->rule->pattern));
}

static bool has_line(const struct finding *finding, const struct excerpt *excerpt)
{
    AUTO_FREE char *label = text_format("line %zu: ", excerpt->line_number);

    for (size_t i = 0; i < finding->evidence.count; i++) {
        if (strstr(finding->evidence.items[i], label) &&
            strstr(finding->evidence.items[i], excerpt->text))
            return true;
    }
    return false;
}

static void quote(struct finding *finding, const char *lead, const struct excerpt *excerpt,
                  size_t count)
{
    if (!excerpt->text || has_line(finding, excerpt))
        return;
    AUTO_FREE char *others = count > 1 ? text_format(" (and %zu like it)", count - 1) : xstrdup("");

    finding_evidence(finding, "%sline %zu: %s%s", lead, excerpt->line_number, excerpt->text,
                     others);
}

static bool blames_a_rank(enum finding_id id)
{
    return id == FINDING_RANK_CRASHED || id == FINDING_RANK_OOM_KILLED ||
           id == FINDING_RANK_MISSING || id == FINDING_RANK_ABORTED;
}

static void add_places(struct finding *finding, const struct clue *clue)
{
    struct place places[SIGHTINGS_KEPT];

    places_of(clue, places);
    for (size_t i = 0; i < clue->sighting_count; i++) {
        if (finding->rank >= 0 && finding->where.count)
            return;
        if (blames_a_rank(finding->id) && finding->rank < 0 && places[i].rank >= 0) {
            finding->rank = places[i].rank;
            if (*places[i].node)
                strings_clear(&finding->where);
        }
        if (*places[i].node && !strings_contain(&finding->where, places[i].node))
            strings_add(&finding->where, places[i].node);
    }
}

/* The lead, and then the other clues that point the same way and are no mere echoes. */
static void add_proofs(struct verdict *verdict, struct finding *finding, struct weighed *lead)
{
    size_t shown = 0;

    for (struct weighed *proof = lead; proof < verdict->clues + verdict->count; proof++) {
        const struct clue *clue = proof->clue;
        bool equal = proof->standing == lead->standing;

        if (!clue_suggests(clue, finding->id) || (!equal && proof->standing > STEP * STATE))
            continue;
        proof->told = true;
        if (shown++ >= PROOFS_SHOWN)
            continue;
        quote(finding, "", &clue->sightings[0].start, 1);
        quote(finding, "", &clue->sightings[0].end, clue->count);
        /* An echo comes from those that are not to blame. */
        if (equal && strength_of(proof) != ECHO &&
            !(strength_of(proof) == SYMPTOM && blames_a_rank(finding->id)))
            add_places(finding, clue);
    }
}

static char *cause_text(const struct rule *rule, enum finding_id id)
{
    const char *reason = finding_kinds[id].meaning;
    bool acronym = !islower((unsigned char)reason[1]) && reason[1] != ' ';

    if (rule->cause_count == 1)
        return xstrdup(rule->meaning);
    return text_format("%s; %s: %c%s", rule->meaning,
                       id == rule->causes[0] ? "likeliest reason" : "possible reason",
                       acronym ? reason[0] : tolower((unsigned char)reason[0]), reason + 1);
}

static void add_fix(struct finding *finding, const struct rule *rule)
{
    finding_fix(finding, "%s", fix_of(rule, finding->id));
    if (confirmation_of(finding->id))
        finding_fix(finding, "%s\nto confirm, run: %s", finding->fix, confirmation_of(finding->id));
}

static void tell(struct verdict *verdict, struct weighed *lead, enum finding_id id,
                 enum severity severity)
{
    const struct rule *rule = lead->clue->rule;

    if (findings_find(&verdict->findings, id))
        return;
    AUTO_FREE char *cause = cause_text(rule, id);
    struct finding *finding = findings_add(&verdict->findings, severity, id, NULL, "%s", cause);

    add_proofs(verdict, finding, lead);
    add_fix(finding, rule);
}

/* The root's own causes first, then those of its equals. */
static void tell_candidates(struct verdict *verdict)
{
    struct weighed *root = verdict->clues;

    for (struct weighed *lead = root;
         lead < root + verdict->count && lead->standing == root->standing; lead++) {
        const struct rule *rule = lead->clue->rule;

        /* Shapes overlap, and exits and echoes come in chains: only the first says anything. */
        if (lead > root && strength_of(root) >= SHAPE)
            return;
        for (size_t i = 0; i < rule->cause_count && verdict->findings.count < MOST_CANDIDATES; i++)
            tell(verdict, lead, rule->causes[i], SEVERITY_WARNING);
    }
}

/* What the root cannot have caused stands by itself. */
static void tell_other_faults(struct verdict *verdict, bool decided)
{
    for (struct weighed *other = verdict->clues; other < verdict->clues + verdict->count; other++) {
        enum strength strength = strength_of(other), root = strength_of(verdict->clues);
        bool stands = strength == CAUSE || strength == STATE ||
                      may_explain(other->clue, verdict->clues->clue) ||
                      (strength == SUSPECT && root != CAUSE) ||
                      (strength == RAISED && root > SUSPECT && !decided) ||
                      (strength == CRASH && (root == RAISED || root == SHAPE)) ||
                      (!decided && root == STATE && is_failure(strength));

        if (other->told || (other->clue->late && strength != CAUSE))
            continue;
        if (stands)
            tell(verdict, other, other->clue->rule->causes[0], SEVERITY_WARNING);
        else if (strength == ASIDE && !decided)
            tell(verdict, other, other->clue->rule->causes[0], SEVERITY_NOTE);
    }
}

static void fold_echoes(const struct verdict *verdict, struct finding *root)
{
    size_t first = root->evidence.count, hidden = 0;

    for (const struct weighed *echo = verdict->clues; echo < verdict->clues + verdict->count;
         echo++) {
        if (echo->told || strength_of(echo) == ASIDE || strength_of(echo) == SHAPE)
            continue;
        if (root->evidence.count - first < ECHOES_SHOWN)
            quote(root, "echo, ", &echo->clue->sightings[0].end, echo->clue->count);
        else
            hidden += echo->clue->count;
    }
    if (hidden)
        finding_evidence(root, "and %zu more echo%s", hidden, hidden == 1 ? "" : "es");
}

/* A program that prints an error and then aborts has given its own reason. Its output is buffered
 * and the launcher's is not, so the log may have the two in either order. */
static bool program_gave_up(const struct verdict *verdict, const struct fault_line *fault)
{
    if (!verdict->count || strength_of(verdict->clues) != EXIT ||
        !clue_suggests(verdict->clues->clue, FINDING_RANK_ABORTED) ||
        has_known_writer(fault->excerpt.text))
        return false;
    uint64_t exit = verdict->clues->clue->order;

    if (fault->wording == WORDING_LABELLED)
        return MAX(fault->order, exit) - MIN(fault->order, exit) <= FAULT_REACH;
    return fault->order < exit && exit - fault->order <= ONE_MESSAGE;
}

/* Whether a line that no rule knows says more than the root does. */
static bool fault_leads(const struct verdict *verdict, const struct fault_line *fault)
{
    if (fault->wording == WORDING_PLAIN)
        return false;
    if (!verdict->count || strength_of(verdict->clues) == ASIDE || program_gave_up(verdict, fault))
        return true;
    enum finding_id id = verdict->clues->clue->rule->causes[0];
    bool says_how_not_why =
        id == FINDING_RANK_CRASHED || id == FINDING_RANK_ABORTED || id == FINDING_RANK_MISSING;

    /* An error that is labelled as one outweighs a general wording far from it. */
    if (strength_of(verdict->clues) == SHAPE)
        return fault->wording == WORDING_LABELLED &&
               verdict->clues->clue->finish + FAULT_REACH < fault->order;
    return id == FINDING_CAUSE_UNKNOWN || (says_how_not_why && fault->wording == WORDING_LABELLED &&
                                           shortly_before(fault->order, verdict->onset.any));
}

static void tell_hint(struct verdict *verdict, const struct fault_line *fault)
{
    struct finding *finding =
        findings_warning(&verdict->findings, fault->hint->causes[0], NULL,
                         "a guess, since no rule knows the message: %s", fault->hint->meaning);

    if (fault->excerpt.line_number != fault->hinted.line_number)
        quote(finding, "", &fault->excerpt, 1);
    quote(finding, "", &fault->hinted, 1);
    add_fix(finding, fault->hint);
}

static void tell_own_reason(struct verdict *verdict, const struct fault_line *fault)
{
    quote(findings_warning(&verdict->findings, FINDING_PROGRAM_ERROR, NULL,
                           "the program reported an error of its own, and then aborted"),
          "", &fault->excerpt, 1);
}

static void tell_unknown(struct verdict *verdict, const struct fault_line *fault)
{
    AUTO_FREE char *writer = writer_of(fault->excerpt.text);
    struct finding *finding =
        findings_warning(&verdict->findings, FINDING_CAUSE_UNKNOWN, NULL,
                         "the cause is not known; the first fault in the log is from %s", writer);

    quote(finding, "", &fault->excerpt, 1);
    finding_fix(finding,
                "start from that line: look it up in that program's manual or issue tracker");
}

void verdict_give(const struct clue *clues, size_t count, const struct fault_line *fault,
                  struct findings *findings)
{
    struct verdict verdict = weigh(clues, count);
    bool unknown = fault_leads(&verdict, fault);
    bool decided = !unknown && verdict.count && root_decides(&verdict, fault);

    if (unknown && fault->hint)
        tell_hint(&verdict, fault);
    else if (unknown && program_gave_up(&verdict, fault))
        tell_own_reason(&verdict, fault);
    else if (unknown)
        tell_unknown(&verdict, fault);
    if (decided)
        tell(&verdict, verdict.clues, verdict.clues->clue->rule->causes[0], SEVERITY_ERROR);
    else if (verdict.count && strength_of(verdict.clues) != ASIDE)
        tell_candidates(&verdict);
    if (verdict.count)
        tell_other_faults(&verdict, decided);
    if (verdict.count && verdict.findings.count)
        fold_echoes(&verdict, verdict.findings.items[0]);
    findings_move(findings, &verdict.findings);
    free(verdict.clues);
}
