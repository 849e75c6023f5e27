#include "agent/command/selftest/selftest.h"

#include "agent/command/report/bundle.h"
#include "agent/command/report/scrub.h"
#include "agent/command/selftest/throwaway.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/prefix.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/table.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum {
    GRACE_SECONDS = 10,
    MEBIBYTE = 1 << 20,
};

struct selftest {
    char *work, *file; /* the private folder, and the description in it */
    struct bundle bundle;
    struct selftest_result result;
    struct findings *findings;
};

static volatile sig_atomic_t interrupted;

static void note_signal(int number)
{
    (void)number;
    interrupted = true;
}

static void catch_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    const struct sigaction noting = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    struct sigaction hangup;

    sigaction(SIGHUP, NULL, &hangup);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        if (signals[i] != SIGHUP || hangup.sa_handler != SIG_IGN) /* nohup */
            sigaction(signals[i], &noting, NULL);
    }
}

#define RECORD struct selftest_step
static RECORD_TYPE(selftest_step_type, FIELD(TEXT, name), FIELD(TEXT, result),
                   FIELD(COUNT, seconds));
#undef RECORD

#define RECORD struct speed
static RECORD_TYPE(speed_type, FIELD(REAL, latency_microseconds, .required = true),
                   FIELD(REAL, bytes_per_second, .required = true));
#undef RECORD

#define RECORD struct selftest_result
RECORD_TYPE(selftest_result_type, FIELD_LIST(selftest_step_type, steps, step_count),
            FIELD_OF(speed_type, speed), FIELD(TEXT, report, .sparse = true));
#undef RECORD

static bool read_work_file(const struct selftest *test, const char *name,
                           const struct record_type *type, void *record)
{
    AUTO_FREE char *path = text_format("%s/%s", test->work, name);

    return !record_load(type, record, path);
}

/* Runs a vfloom command on the cluster, with its output in the work folder's file "output", and
 * adds the findings that it writes to `answer` there. The commands keep their own deadlines. */
static bool run_vfloom(struct selftest *test, const char *const *words, const char *answer,
                       bool to_the_end)
{
    AUTO_STRINGS struct strings command = {0};
    AUTO_FREE char *path = text_format("%s/output", test->work);
    AUTO_CLOSE int output = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    size_t errors = findings_count(test->findings, SEVERITY_ERROR);
    int status = -1;

    strings_take(&command, prefix_path("bin/vfloom"));
    STRINGS_ADD(&command, words[0], "-f", test->file);
    strings_extend(&command, words + 1);
    pid_t pid =
        process_start(strings_vector(&command), (struct process_streams){-1, output, STDERR_FILENO},
                      PROCESS_OWN_GROUP);

    if (pid < 0) {
        findings_errno(test->findings, NULL, "cannot start %s", command.items[0]);
        return false;
    }
    while (status < 0 && (to_the_end || !interrupted))
        status = process_wait(pid, deadline_in(0.2));
    if (status < 0) {
        process_end(pid, GRACE_SECONDS);
        return false;
    }
    AUTO_FINDINGS struct findings reported = {0};

    read_work_file(test, answer, &findings_message_type, &reported);
    findings_move(test->findings, &reported);
    if (status != 0 && errors == findings_count(test->findings, SEVERITY_ERROR))
        findings_error(test->findings, FINDING_COMMAND_FAILED, NULL,
                       "vfloom %s ended with status %d", words[0], status);
    return status == 0;
}

static bool preflight(struct selftest *test)
{
    return run_vfloom(test, ARGV("plan", "--json"), "output", false);
}

static bool make_guests(struct selftest *test)
{
    return run_vfloom(test, ARGV("up", "--json", "--no-check"), "output", false);
}

/* After a failure too, when the hosts' logs matter most. */
static bool inspect(struct selftest *test, struct findings *found)
{
    AUTO_SNAPSHOT struct snapshot snapshot = {0};

    if (snapshot_take(&snapshot, &(struct target_options){.file = test->file}, false, found) < 0)
        return false;
    bundle_add_snapshot(&test->bundle, &snapshot, found);
    return !findings_failed(found) && snapshot.checkup.trial_count;
}

static bool prove_rdma(struct selftest *test)
{
    AUTO_FINDINGS struct findings found = {0};
    bool passed = inspect(test, &found);

    findings_move(test->findings, &found);
    return passed;
}

static bool measure(struct selftest *test)
{
    AUTO_FREE char *report = text_format("%s/job", test->work);
    const char *program = GUEST_PREFIX "/libexec/vfloom/vfloom-pingpong";

    if (!run_vfloom(test,
                    ARGV("run", "-n", "2", "--transport", "verbs", "--timeout", "300", "--report",
                         report, program),
                    "job", false))
        return false;
    if (read_work_file(test, "output", &speed_type, &test->result.speed))
        return true;
    findings_error(test->findings, FINDING_COMMAND_FAILED, NULL, "the job printed no figures");
    return false;
}

static bool remove_guests(struct selftest *test)
{
    return run_vfloom(test, ARGV("down", "--json", "--yes", "--force"), "output", true);
}

static bool take_step(struct selftest *test, const char *name, bool wanted,
                      bool (*step)(struct selftest *test))
{
    double start = clock_seconds();

    if (wanted)
        progress_step("selftest: %s", name);
    bool passed = wanted && step(test);

    *APPEND(test->result.steps, test->result.step_count) =
        (struct selftest_step){xstrdup(name),
                               xstrdup(passed   ? "passed"
                                       : wanted ? "failed"
                                                : "skipped"),
                               (unsigned)(clock_seconds() - start + 0.5)};
    return passed;
}

/* Returns whether nothing is left on the hosts. */
static bool take_steps(struct selftest *test)
{
    AUTO_FINDINGS struct findings echoes = {0};
    bool began = take_step(test, "preflight", true, preflight) && !interrupted;
    bool made = take_step(test, "two guests", began, make_guests);
    bool proved = take_step(test, "RDMA proof", made && !interrupted, prove_rdma);

    take_step(test, "latency and bandwidth", proved && !interrupted, measure);
    if (!made && !interrupted)
        inspect(test, &echoes);
    if (interrupted)
        finding_fix(findings_error(test->findings, FINDING_COMMAND_FAILED, NULL,
                                   "the self-test was interrupted"),
                    "run it again");
    return take_step(test, "clean-up", began, remove_guests) || !began;
}

static void write_report(struct selftest *test)
{
    AUTO_JSON json_t *record = record_to_json(&selftest_result_type, &test->result);

    findings_fold(test->findings);
    scrub_findings(test->findings);
    json_object_set_new(record, "findings", findings_to_json(test->findings));
    bundle_add_json(&test->bundle, "selftest.json", record);
    if (bundle_write(&test->bundle, test->findings) == 0)
        test->result.report = xstrdup(test->bundle.path);
}

struct selftest_result selftest_run(const struct selftest_options *options,
                                    struct findings *findings)
{
    AUTO_FREE char *work = bundle_work_folder(findings);
    AUTO_FREE char *file = work ? text_format("%s/cluster.yaml", work) : NULL;
    struct selftest test = {.work = work, .file = file, .findings = findings};
    bool hosts_are_clean = true;

    if (!work)
        return test.result;
    if (bundle_start(&test.bundle, "vfloom-selftest", options->output, findings) == 0 &&
        throwaway_write(options, file, findings) == 0) {
        catch_signals();
        progress_step("if this is killed, remove its guests with: vfloom down -f %s", file);
        hosts_are_clean = take_steps(&test);
        if (!hosts_are_clean)
            finding_fix(findings_error(findings, FINDING_CHANGE_FAILED, NULL,
                                       "the self-test's guests may still be on the hosts"),
                        "run: vfloom down -f %s", file);
        write_report(&test);
    }
    if (hosts_are_clean)
        folder_remove(work);
    bundle_clear(&test.bundle);
    return test.result;
}

void selftest_print(FILE *stream, const struct selftest_result *result)
{
    AUTO_TABLE struct table table = {0};

    progress_clear();
    for (size_t i = 0; i < result->step_count; i++) {
        struct strings *row = table_row(&table);

        STRINGS_ADD(row, result->steps[i].name, result->steps[i].result);
        strings_addf(row, "%u s", result->steps[i].seconds);
    }
    table_print(stream, &table);
    if (result->speed.latency_microseconds > 0)
        fprintf(stream, "latency %.2f us; bandwidth %.1f MiB/s\n",
                result->speed.latency_microseconds, result->speed.bytes_per_second / MEBIBYTE);
    if (result->report)
        fprintf(stream, "report: %s\n", result->report);
}
