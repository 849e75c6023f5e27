#include "agent/judgement/explain/explain.h"

#include "agent/command/cli/commands.h"
#include "agent/command/verify/verify.h"
#include "agent/shared/base/io.h"
#include "agent/shared/base/text.h"
#include "agent/shared/finding/conclude.h"
#include "agent/shared/finding/json.h"
#include "agent/shared/finding/print.h"

#include <fcntl.h>
#include <unistd.h>

static int feed_file(struct explainer *explainer, const char *path)
{
    AUTO_CLOSE int fd =
        text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    char block[1 << 16];
    ssize_t size = -1;

    /* A job that is piped in may be silent for as long as it likes. */
    while (fd >= 0 && (size = io_read_some(fd, block, sizeof block, DEADLINE_NEVER)) > 0)
        explainer_feed(explainer, block, size);
    return size < 0 ? -1 : 0;
}

/* Here the findings are the result, so they go to standard output. */
static int print_for_people(const struct findings *findings, size_t line_count)
{
    findings_print(stdout, findings);
    if (findings->count == 0)
        printf(
            "No known failure in %zu line%s. To judge the machines themselves, run: vfloom check\n",
            line_count, line_count == 1 ? "" : "s");
    return findings_conclude_printed(findings);
}

int command_explain(int argc, char **argv)
{
    bool as_json = false, verify = false;
    const struct usage usage = {
        .command = "vfloom explain",
        .operands = "FILE|-",
        .summary =
            "Names the cause of a failure in the output of an MPI job, Slurm, QEMU, libvirt, "
            "the kernel or ibv_devinfo, with its fix. - reads standard input.",
        .example = "mpirun -n 64 ./app 2>&1 | vfloom explain -",
        .options =
            (const struct option_spec[]){
                {"verify", .help = "Settle the candidates by looking at this machine",
                 .flag = &verify},
                {"json", .help = "Print the findings as JSON", .flag = &as_json},
                {0},
            },
    };
    int operands = options_parse(&usage, argc, argv);

    if (operands > 1)
        usage_error(usage.command,
                    "give one log; for several of one job: cat LOG... | vfloom explain -");
    if (operands == 0 && isatty(STDIN_FILENO))
        usage_error(usage.command, "name a log, or give - and paste it, ending with Ctrl-D");

    const char *path = operands ? argv[0] : "-";
    AUTO_EXPLAINER struct explainer *explainer = explainer_new();
    AUTO_FINDINGS struct findings findings = {0};

    explainer_allow_guesses(explainer);
    if (feed_file(explainer, path) < 0) {
        findings_errno(&findings, NULL, "cannot read %s", path);
        finding_fix(findings.items[0], "name a log that you may read, or - for standard input");
        findings_conclude(&findings, as_json, NULL);
        return EXIT_USAGE;
    }
    size_t line_count = explainer_conclude(explainer, &findings);

    if (verify)
        verify_findings(&findings);
    if (!as_json)
        return print_for_people(&findings, line_count);
    AUTO_JSON json_t *result = json_pack("{sI}", "lines", (json_int_t)line_count);

    return findings_conclude(&findings, true, result);
}
