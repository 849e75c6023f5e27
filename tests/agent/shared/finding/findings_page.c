/* Prints docs/findings.md. */
#include "agent/shared/finding/finding.h"

#include <stdio.h>

static const char introduction[] =
    "# Findings\n"
    "\n"
    "<!-- Made from agent/shared/finding/catalogue by: cmake --build build/release -t "
    "findings-page -->\n"
    "\n"
    "Every command reports trouble as findings, root cause first. A finding has an id, a "
    "severity,\n"
    "the places concerned, a cause, evidence and a fix. With `--json`, each of `findings[]` has\n"
    "`id`, `severity`, `where`, `cause`, `evidence` and `fix`, and `rank` if one rank is to "
    "blame.\n"
    "\n"
    "A mistake in the command line is reported as text on standard error. With `--json`, every\n"
    "command but `run` also prints it as a `description-invalid` finding.\n"
    "\n"
    "| Severity | Means | Exit status |\n"
    "|---|---|---|\n"
    "| `error` | A fault was found | 1, or 2 for bad usage or a bad description |\n"
    "| `warning` | A likely or a lesser fault | 0 |\n"
    "| `note` | Worth knowing, and often harmless | 0 |\n"
    "\n"
    "An id is never renamed or removed. The table has the usual fix, which a finding replaces "
    "where\n"
    "it knows a better one.\n"
    "\n"
    "| Id | Meaning | Fix |\n"
    "|---|---|---|\n";

static void print_cell(const char *text)
{
    putchar(' ');
    for (; *text; text++) {
        if (strchr("|*<\\`", *text))
            putchar('\\');
        putchar(*text == '\n' ? ' ' : *text);
    }
    fputs(" |", stdout);
}

static int by_id(const void *left, const void *right)
{
    return strcmp(((const struct finding_kind *)left)->id,
                  ((const struct finding_kind *)right)->id);
}

int main(void)
{
    struct finding_kind kinds[FINDING_ID_COUNT];

    memcpy(kinds, finding_kinds, sizeof kinds);
    qsort(kinds, COUNT_OF(kinds), sizeof *kinds, by_id);
    fputs(introduction, stdout);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        printf("| `%s` |", kinds[i].id);
        print_cell(kinds[i].meaning);
        print_cell(kinds[i].fix);
        putchar('\n');
    }
    return fflush(stdout) != 0;
}
