#include "agent/command/logs/fetch.h"

#include "agent/command/target/gate.h"
#include "agent/command/target/guest_console.h"
#include "agent/data/protocol/guest_log.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/text.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    READ_SECONDS = 120,
    CONSOLE_LINES = 12,
};

static struct strings journal_command(const struct log *log)
{
    struct strings words = {0};

    /* With --merge it also reads what the guest wrote under another machine id. */
    STRINGS_ADD(&words, GUEST_LOG_COMMAND, "--merge");
    if (log->unit)
        strings_addf(&words, "--unit=%s", log->unit);
    return words;
}

static struct process_result ask_guest(const struct node *node, const struct log *log,
                                       unsigned most)
{
    AUTO_STRINGS struct strings words = journal_command(log);

    /* If the output is cut short, the oldest entries are those that go. */
    strings_add(&words, "--reverse");
    strings_addf(&words, "--lines=%u", most);
    progress_update("waiting for the journal of %s", node->name);
    struct process_result result = gate_run(node, strings_vector(&words), READ_SECONDS);

    progress_clear();
    return result;
}

/* A kernel that panics or hangs writes no more entries, but it does write to the console. */
static void report_silence(const char *guest, const struct process_result *result,
                           const struct host_reply *kept, bool has_copy, struct findings *findings)
{
    struct finding *finding =
        findings_add(findings, has_copy ? SEVERITY_WARNING : SEVERITY_ERROR, FINDING_JOURNAL_UNREAD,
                     guest, "the guest did not give its journal, %s",
                     has_copy ? "so this is its host's copy" : "and its host has no copy");

    if (result->timed_out)
        finding_evidence(finding, "journalctl did not end within %d s", READ_SECONDS);
    finding_evidence_tail(finding, result->errors, 3);
    if (kept->log && *kept->log) {
        finding_evidence(finding, "its console ends with:");
        finding_evidence_tail(finding, kept->log, CONSOLE_LINES);
    }
    finding_fix(finding,
                "before you start it again, read all of its console: vfloom console --log %s",
                guest);
}

void log_add_answer(struct log *log, char *output, unsigned most, const char *guest,
                    struct findings *findings)
{
    bool is_cut = strlen(output) >= PROCESS_CAPTURE_LIMIT;

    /* Only the guest's own cursors are sure to mean something to it. */
    free(TAKE(log->cursor));
    log_add_lines(log, output, true);
    log_settle(log, most);
    if (is_cut && log->count < most)
        finding_fix(findings_warning(findings, FINDING_JOURNAL_UNREAD, guest,
                                     "only the last %zu entries are given, because they fill the "
                                     "limit of %s",
                                     log->count, size_text(PROCESS_CAPTURE_LIMIT).text),
                    "choose a unit with --unit, or read all of it: vfloom ssh --root %s journalctl",
                    guest);
}

enum log_source log_fetch(const struct description *description, char *guest, unsigned most,
                          struct log *log, struct node *node, struct findings *findings)
{
    AUTO_RECORD(host_reply) kept = {0};

    if (guest_console_fetch(description, guest, true, node, &kept, findings) < 0)
        return LOG_NOWHERE;
    node->name = guest;
    node->cluster = description->name;
    node->as_root = true;
    AUTO_RESULT struct process_result result = ask_guest(node, log, most);

    log_add_lines(log, kept.journal, false);
    bool has_copy = log->seen.count > 0;

    log_add_answer(log, result.output, most, guest, findings);
    if (result.status == 0)
        return LOG_FROM_GUEST;
    report_silence(guest, &result, &kept, has_copy, findings);
    return has_copy ? LOG_FROM_HOST : LOG_NOWHERE;
}

void log_print_as_they_come(FILE *stream, FILE *lines)
{
    AUTO_FREE char *line = xcalloc(PROCESS_CAPTURE_LIMIT + 1, 1);
    bool was_cut = false;

    while (fflush(stream) == 0 && fgets(line, PROCESS_CAPTURE_LIMIT + 1, lines)) {
        AUTO_LOG struct log one = {0};
        bool is_rest = was_cut;

        was_cut = strcspn(line, "\n") == PROCESS_CAPTURE_LIMIT;
        if (was_cut && !is_rest)
            fprintf(stream, "-- An entry of more than %s is left out --\n",
                    size_text(PROCESS_CAPTURE_LIMIT).text);
        if (was_cut || is_rest)
            continue;
        log_add_lines(&one, line, false);
        log_print(stream, &one);
    }
}

void log_follow(FILE *stream, const struct node *node, const struct log *log,
                struct findings *findings)
{
    AUTO_STRINGS struct strings words = journal_command(log), command = {0};
    int ends[2];

    STRINGS_ADD(&words, "--follow", "--no-tail");
    if (log->cursor)
        strings_addf(&words, "--after-cursor=%s", log->cursor);
    node_command(node, strings_vector(&words), &command);
    FILE *lines = pipe2(ends, O_CLOEXEC) == 0 ? fdopen(ends[0], "r") : NULL;

    if (!lines) {
        findings_errno(findings, NULL, "cannot make a pipe");
        return;
    }
    pid_t child =
        process_start(strings_vector(&command), (struct process_streams){-1, ends[1], -1}, 0);

    close(ends[1]);
    log_print_as_they_come(stream, lines);
    fclose(lines);
    process_end(child, 1);
    if (!ferror(stream))
        finding_fix(findings_error(findings, FINDING_JOURNAL_UNREAD, node->name,
                                   "the guest's journal has stopped coming"),
                    "see its last entries: vfloom logs -n 50 %s", node->name);
}
