#include "agent/judgement/explain/explain.h"

#include "agent/judgement/explain/hint.h"
#include "agent/judgement/explain/listing.h"
#include "agent/judgement/explain/matcher.h"
#include "agent/judgement/explain/verdict.h"
#include "agent/shared/base/text.h"

#include <ctype.h>
#include <pthread.h>

enum {
    EXCERPT_SIZE = 240,
    EXCERPT_TAIL = 60, /* shown after the match, where a line is cut */
    BEFORE_LINES = 6,
    BEFORE_SIZE = 200,
    AFTER_LINES = 14,
    AFTER_SIZE = 600,
    HINT_LINES = 4, /* a tool often says what failed before it says why */
};

/* The matcher's patterns are those of the rules, then their `unless`, then the listing's and
 * the words of a fault. */
struct explainer {
    struct lines lines;
    struct matcher *matcher;
    struct listing *listing;
    struct clue *clues; /* one for each rule, then the listing's */
    bool *voided;
    struct sighting **unfinished; /* which still gather the text after them */
    size_t unfinished_count;
    bool interrupted, guesses;
    struct fault_line fault;
    size_t fault_word_end; /* of the first in the line being scanned; 0 if it has none */
    bool line_is_effect;
    bool under_label; /* the line before it was a label alone */
};

static struct automaton *compiled_rules;

/* Appends up to the limit, with single spaces between words. */
static void add_words(char *text, size_t limit, const char *words, size_t size)
{
    size_t length = strlen(text);

    for (size_t i = 0; i <= size && length < limit; i++) {
        bool space = i == size || words[i] == '>' || isspace((unsigned char)words[i]);

        if (!space || !length || text[length - 1] != ' ')
            text[length++] = (char)(space ? ' ' : words[i]);
    }
    text[length] = '\0';
}

/* Of a long line, only the part that leads up to `end`. */
static struct excerpt excerpt_of(const struct line *line, size_t end)
{
    size_t start = end + EXCERPT_TAIL > EXCERPT_SIZE && line->length > EXCERPT_SIZE
                       ? end + EXCERPT_TAIL - EXCERPT_SIZE
                       : strspn(line->text, "> \t");
    char *text = text_format("%s%.*s%s", start > line->body ? "..." : "", EXCERPT_SIZE,
                             line->text + start, line->length - start > EXCERPT_SIZE ? "..." : "");

    return (struct excerpt){line->number, text_trim(text)};
}

static char *text_before(const struct lines *lines, const struct line *line, size_t end)
{
    char words[(BEFORE_LINES + 1) * (LINE_LONGEST + 1) + 1];

    words[0] = '\0';
    for (size_t back = BEFORE_LINES + 1; back-- > 0;) {
        const struct line *earlier = lines_get(lines, line->index - back);

        if (earlier)
            add_words(words, sizeof words - 1, earlier->text + earlier->body,
                      (back ? earlier->length : end) - earlier->body);
    }
    size_t length = strlen(words);

    return xstrdup(words + (length > BEFORE_SIZE ? length - BEFORE_SIZE : 0));
}

static void forget_hint(struct fault_line *fault)
{
    free(fault->hinted.text);
    fault->hinted.text = NULL;
    fault->hint = NULL;
    fault->lines_tried = 0;
}

static void forget_fault(struct fault_line *fault)
{
    free(fault->excerpt.text);
    forget_hint(fault);
    *fault = (struct fault_line){0};
}

/* A known message is no unknown fault, even if it was wrapped and its first line looked like one.
 */
static void notice_effect(struct explainer *explainer, struct match match)
{
    explainer->line_is_effect = true;
    if (explainer->fault.wording != WORDING_PLAIN && explainer->fault.index >= match.first_line)
        forget_fault(&explainer->fault);
}

static void sight(struct explainer *explainer, const struct line *line, struct match match)
{
    struct clue *clue = &explainer->clues[match.pattern];
    const struct line *first = lines_get(&explainer->lines, match.first_line);
    bool general = clue->rule->strength == RAISED || clue->rule->strength == SHAPE;

    if (general && said_in_passing(line, match.end))
        return;
    if (clue->rule->strength > SUSPECT && !general)
        notice_effect(explainer, match);
    /* One message may hold several of a rule's phrases. */
    if (clue->count && clue->latest_line == line->index)
        return;
    clue->latest_line = line->index;
    if (!clue->count) {
        clue->late = explainer->interrupted;
        clue->finish = match.finish;
    }
    explainer->interrupted |= clue->rule->strength == INTERRUPT;
    struct sighting *sighting = clue_sight(clue, match.start);

    if (!sighting)
        return;
    if (first && first != line)
        sighting->start = excerpt_of(first, 0);
    sighting->end = excerpt_of(line, match.end);
    sighting->before = text_before(&explainer->lines, line, match.end);
    sighting->after = xcalloc(AFTER_SIZE + 1, 1);
    add_words(sighting->after, AFTER_SIZE, line->text + match.end, line->length - match.end);
    *APPEND(explainer->unfinished, explainer->unfinished_count) = sighting;
}

static void take_match(void *context, const struct line *line, struct match match)
{
    struct explainer *explainer = context;

    if (match.pattern < rule_count)
        sight(explainer, line, match);
    else if (match.pattern < 2 * rule_count)
        explainer->voided[match.pattern - rule_count] = true;
    else if (match.pattern == 2 * rule_count)
        listing_begin(explainer->listing, &explainer->lines, line);
    else if (!explainer->fault_word_end)
        explainer->fault_word_end = match.end;
}

static void extend_sightings(struct explainer *explainer, const struct line *line)
{
    size_t kept = 0;

    for (size_t i = 0; i < explainer->unfinished_count; i++) {
        struct sighting *sighting = explainer->unfinished[i];

        add_words(sighting->after, AFTER_SIZE, line->text + line->body, line->length - line->body);
        if (++sighting->lines_after < AFTER_LINES)
            explainer->unfinished[kept++] = sighting;
    }
    explainer->unfinished_count = kept;
}

/* A terminal shows Ctrl-C as ^C, which has too few letters for the matcher. */
static void notice_interrupt(struct explainer *explainer, const struct line *line)
{
    size_t start = line->body + strspn(line->text + line->body, "> \t"), pattern = 0;
    uint64_t position = matcher_position(explainer->matcher);

    if (line->text[start] != '^' || tolower((unsigned char)line->text[start + 1]) != 'c')
        return;
    while (rules[pattern].strength != INTERRUPT)
        pattern++;
    sight(explainer, line, (struct match){pattern, line->index, start + 2, position, position});
}

static void keep_fault(struct fault_line *fault, const struct line *line, size_t word_end,
                       uint64_t order)
{
    forget_fault(fault);
    fault->excerpt = excerpt_of(line, word_end > EXCERPT_SIZE / 2 ? word_end + EXCERPT_TAIL : 0);
    fault->index = line->index;
    fault->order = order;
}

static void seek_hint(struct explainer *explainer, const struct line *line)
{
    struct fault_line *fault = &explainer->fault;
    size_t end;

    fault->hint = explainer->guesses ? hint_for(line, &end) : NULL;
    if (fault->hint)
        fault->hinted = excerpt_of(line, end);
    fault->lines_tried++;
}

/* A complaint that a program survived for long gives way to a later line that is labelled. */
static void notice_fault(struct explainer *explainer, const struct line *line, uint64_t order)
{
    struct fault_line *fault = &explainer->fault;
    bool near = order - fault->order <= FAULT_REACH;
    bool wants_hint = near && !fault->hint && fault->lines_tried < HINT_LINES;

    if (!(explainer->fault_word_end || explainer->under_label || has_error_stamp(line)) ||
        explainer->line_is_effect || explainer->interrupted ||
        (fault->wording == WORDING_LABELLED && !wants_hint))
        return;
    enum wording wording = wording_of(line, explainer->under_label);

    if (wording > fault->wording) {
        if (fault->wording <= WORDING_SIGN || !near)
            keep_fault(fault, line, explainer->fault_word_end, order);
        /* What is labelled as the error says more than the complaints before it. */
        if (wording == WORDING_LABELLED)
            forget_hint(fault);
        fault->wording = wording;
        seek_hint(explainer, line);
    } else if (wants_hint && wording >= WORDING_COMPLAINT) {
        seek_hint(explainer, line);
    }
}

static void notice_last_words(struct explainer *explainer)
{
    const struct line *line = last_words(&explainer->lines);

    for (size_t i = 0; i < rule_count + LISTING_CLUES; i++) {
        if (explainer->clues[i].count)
            return;
    }
    if (!line || explainer->fault.wording > WORDING_SIGN)
        return;
    keep_fault(&explainer->fault, line, 0, matcher_position(explainer->matcher));
    explainer->fault.wording = WORDING_SIGN;
    seek_hint(explainer, line);
}

static void take_line(void *context, const struct line *line)
{
    struct explainer *explainer = context;
    uint64_t order = matcher_position(explainer->matcher);

    explainer->fault_word_end = 0;
    explainer->line_is_effect = false;
    extend_sightings(explainer, line);
    notice_interrupt(explainer, line);
    matcher_scan(explainer->matcher, line, take_match, explainer);
    listing_read(explainer->listing, line);
    notice_fault(explainer, line, order);
    explainer->under_label = explainer->fault_word_end && is_lone_label(line);
}

static void compile_rules(void)
{
    AUTO_FREE const char **patterns = xcalloc(2 * rule_count + 2, sizeof *patterns);

    for (size_t i = 0; i < rule_count; i++) {
        patterns[i] = rules[i].pattern;
        patterns[rule_count + i] = rules[i].unless;
    }
    patterns[2 * rule_count] = LISTING_PATTERN;
    patterns[2 * rule_count + 1] = FAULT_PATTERN;
    compiled_rules = automaton_new(patterns, 2 * rule_count + 2);
}

struct explainer *explainer_new(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct explainer *explainer = xcalloc(1, sizeof *explainer);

    pthread_once(&once, compile_rules);
    explainer->lines.take = take_line;
    explainer->lines.context = explainer;
    explainer->listing = listing_new();
    explainer->clues = xcalloc(rule_count + LISTING_CLUES, sizeof *explainer->clues);
    explainer->voided = xcalloc(rule_count, sizeof *explainer->voided);
    for (size_t i = 0; i < rule_count; i++)
        explainer->clues[i].rule = &rules[i];
    explainer->matcher = matcher_new(compiled_rules);
    return explainer;
}

void explainer_free(struct explainer *explainer)
{
    if (!explainer)
        return;
    for (size_t i = 0; i < rule_count + LISTING_CLUES; i++)
        clue_clear(&explainer->clues[i]);
    matcher_free(explainer->matcher);
    listing_free(explainer->listing);
    free(explainer->clues);
    free(explainer->voided);
    forget_fault(&explainer->fault);
    free(explainer->unfinished);
    free(explainer);
}

void explainer_allow_guesses(struct explainer *explainer)
{
    explainer->guesses = true;
}

void explainer_feed(struct explainer *explainer, const void *bytes, size_t size)
{
    lines_feed(&explainer->lines, bytes, size);
}

size_t explainer_conclude(struct explainer *explainer, struct findings *findings)
{
    size_t line_count = lines_end(&explainer->lines);

    for (size_t i = 0; i < rule_count; i++) {
        if (explainer->voided[i])
            explainer->clues[i].count = 0;
    }
    listing_judge(explainer->listing, explainer->clues + rule_count);
    notice_last_words(explainer);
    verdict_give(explainer->clues, rule_count + LISTING_CLUES, &explainer->fault, findings);
    return line_count;
}
