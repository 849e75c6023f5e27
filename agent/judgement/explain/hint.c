#include "agent/judgement/explain/hint.h"

#include "agent/judgement/explain/matcher.h"
#include "agent/shared/base/memory.h"

#include <pthread.h>

/* Apart from the rules' automaton, because these common words would slow the scan of every line. */
static struct automaton *compiled_hints;

static void compile_hints(void)
{
    AUTO_FREE const char **patterns = xcalloc(2 * hint_count, sizeof *patterns);

    for (size_t i = 0; i < hint_count; i++) {
        patterns[i] = hints[i].pattern;
        patterns[hint_count + i] = hints[i].unless;
    }
    compiled_hints = automaton_new(patterns, 2 * hint_count);
}

static void note_end(void *context, const struct line *line, struct match match)
{
    size_t *ends = context;

    (void)line;
    ends[match.pattern] = match.end;
}

const struct rule *hint_for(const struct line *line, size_t *end)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    AUTO_FREE size_t *ends = xcalloc(2 * hint_count, sizeof *ends);

    pthread_once(&once, compile_hints);
    struct matcher *matcher = matcher_new(compiled_hints);

    matcher_scan(matcher, line, note_end, ends);
    matcher_free(matcher);
    for (size_t i = 0; i < hint_count; i++) {
        *end = ends[i];
        if (ends[i] && !ends[hint_count + i])
            return &hints[i];
    }
    return NULL;
}
