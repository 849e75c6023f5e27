#include "agent/command/cli/commands.h"
#include "agent/command/exec/broadcast.h"
#include "agent/command/exec/outcomes.h"
#include "agent/command/target/target.h"
#include "agent/shared/base/io.h"
#include "agent/shared/base/parallel.h"
#include "agent/shared/finding/conclude.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each node reads at its own pace, and some start only when others are done. */
static int copy_input(struct findings *findings)
{
    int copy = memfd_create("input", MFD_CLOEXEC);
    char chunk[65536];
    ssize_t got = 0;

    while (copy >= 0 && (got = io_read_some(STDIN_FILENO, chunk, sizeof chunk, DEADLINE_NEVER))) {
        if (got < 0 || io_write_all(copy, chunk, (size_t)got, DEADLINE_NEVER) < 0)
            close_descriptor(&copy);
    }
    if (copy < 0)
        findings_errno(findings, NULL, "cannot read the standard input");
    return copy;
}

/* Leaves out the findings about the commands, which the failed write may have cut short. */
static int conclude_unwritten(int error)
{
    AUTO_FINDINGS struct findings findings = {0};

    errno = error;
    findings_errno(&findings, NULL, "cannot write the results");
    return findings_conclude(&findings, false, NULL);
}

int command_exec(int argc, char **argv)
{
    struct target_options where = {0};
    struct broadcast broadcast = {.fan_out = PARALLEL_DEFAULT_FAN_OUT, .input = -1};
    bool fold = false, no_fold = false, as_root = false, as_json = false, with_input = false;
    const struct usage usage = {
        .command = "vfloom exec",
        .operands = "[--] COMMAND...",
        .summary = "Runs a command on every guest at once, as an ordinary user in their home.",
        .example = "vfloom exec -b -- uname -r",
        .operands_end_options = true,
        .options =
            (const struct option_spec[]){
                TARGET_OPTIONS(where),
                {"fold", 'b', NULL, "Show identical output once (the default on a terminal)",
                 .flag = &fold},
                {"no-fold", 0, NULL, "Show each line as it comes", .flag = &no_fold},
                {"root", 0, NULL, "Run as root in the guests", .flag = &as_root},
                {"stdin", 0, NULL, "Give each node a copy of the standard input",
                 .flag = &with_input},
                {"timeout", 0, "SECONDS", "End the command on a node after this long",
                 .number = &broadcast.timeout_seconds, .least = 1},
                {"fan-out", 0, "N", "Run on this many nodes at a time (default 64)",
                 .number = &broadcast.fan_out, .least = 1, .most = 256},
                {"json", 0, NULL, "Print each node's status and output as JSON", .flag = &as_json},
                {0},
            },
    };
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_TARGET struct target target = {0};

    if (options_parse(&usage, argc, argv) == 0)
        usage_error(usage.command, "name a command to run");
    if (fold && no_fold)
        usage_error(usage.command, "--fold and --no-fold contradict each other");
    /* Typed in the wrong folder, a command that was meant for guests must not run here. */
    if (!where.hosts && !where.file)
        where.file = DESCRIPTION_DEFAULT_PATH;
    target_resolve(&where, &target, &findings);
    if (as_root && target.count && !target.description)
        usage_error(usage.command, "--root is for a cluster's guests; elsewhere, use sudo");
    AUTO_CLOSE int input = with_input && target.count ? copy_input(&findings) : -1;

    if (!target.count || (with_input && input < 0))
        return findings_conclude(&findings, as_json, NULL);
    for (size_t i = 0; i < target.count; i++)
        target.nodes[i].as_root = as_root;
    fold = !as_json && (fold || (!no_fold && isatty(STDOUT_FILENO)));
    broadcast.argv = (const char *const *)argv;
    broadcast.input = input;
    broadcast.keep_output = fold || as_json;
    broadcast.keep_errors = as_json;

    struct outcome *outcomes = broadcast_run(&broadcast, target.nodes, target.count);
    AUTO_JSON json_t *result = as_json ? outcomes_to_json(outcomes, target.count) : NULL;

    if (fold)
        outcomes_print_folded(outcomes, target.count);
    outcomes_judge(outcomes, target.count, &findings);
    if (!as_json && broadcast.interrupted_by != SIGPIPE)
        outcomes_print_summary(outcomes, target.count);
    outcomes_free(outcomes, target.count);
    if (broadcast_write_error())
        return conclude_unwritten(broadcast_write_error());
    if (broadcast.interrupted_by && !as_json)
        return 128 + broadcast.interrupted_by;
    return findings_conclude(&findings, as_json, result);
}
