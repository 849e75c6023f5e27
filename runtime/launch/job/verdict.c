#include "runtime/launch/job/verdict.h"

#include "agent/shared/base/text.h"
#include "runtime/launch/job/diagnosis.h"
#include "runtime/launch/job/hang.h"

#include <errno.h>
#include <signal.h>

enum {
    LAST_LINES = 10,
    HUNG_RANKS_READ = 16,
};

#define SINGLETON_FIX                                                                              \
    "use an MPI library that speaks PMI-1, PMI-2 or PMIx, or add --mpi bundled; and see that no "  \
    "wrapper clears PMI_FD or the PMIX_ variables"

enum fate {
    FATE_FINE,
    FATE_ABSENT, /* ended well without joining: a fault only if others joined */
    FATE_SINGLETON,
    FATE_UNCONFIRMED,
    FATE_UNFINALIZED,
    FATE_EXITED,
    FATE_ABORTED,
    FATE_CRASHED,
    FATE_OOM_KILLED,
    FATE_EXPLAINED, /* by its own finding */
};

static enum fate fate_of(const struct rank_end *end, bool must_confirm)
{
    if (end->stopped)
        return FATE_FINE;
    if (end->oom_killed)
        return FATE_OOM_KILLED;
    if (end->findings.count && (end->aborted || end->signal || end->exit_code || !end->finalized))
        return FATE_EXPLAINED;
    if (end->singleton)
        return FATE_SINGLETON;
    if (end->aborted)
        return FATE_ABORTED;
    if (end->signal)
        return FATE_CRASHED;
    if (end->exit_code)
        return FATE_EXITED;
    if (must_confirm && !end->confirmed && end->joined)
        return FATE_UNCONFIRMED;
    if (!end->joined)
        return FATE_ABSENT;
    return end->finalized ? FATE_FINE : FATE_UNFINALIZED;
}

/* After MPI_Finalize nobody waits for a rank, and others may still be writing their results. */
bool verdict_ends_job(const struct rank_end *end, bool must_confirm)
{
    enum fate fate = fate_of(end, must_confirm);

    return fate > FATE_ABSENT && !(fate == FATE_EXITED && end->finalized);
}

/* What ranks say when a peer has gone. */
static bool is_echo(const struct rank_end *end)
{
    static const char *const phrases[] = {
        "connection reset by",  "connection closed by", "connection refused",
        "broken pipe",          "endpoint timeout",     "retry count",
        "retry exceeded error", "no such process",      "remote peer",
    };

    if (end->findings.count)
        return end->findings.items[0]->id == FINDING_PEER_UNREACHABLE;
    if (!end->joined || end->oom_killed || (end->signal && end->signal != SIGABRT))
        return end->joined && end->signal == SIGPIPE;
    for (size_t i = 0; end->last_output && i < COUNT_OF(phrases); i++) {
        if (strcasestr(end->last_output, phrases[i]))
            return true;
    }
    return false;
}

static bool has_failed(const struct outcome *outcome, const struct rank_end *end, bool must_confirm)
{
    enum fate fate = fate_of(end, must_confirm);

    return fate > FATE_ABSENT || (fate == FATE_ABSENT && outcome->joined);
}

/* The first failure that is no echo; else the first echo. */
static const struct ended_rank *find_culprit(const struct outcome *outcome, bool must_confirm)
{
    const struct ended_rank *first_echo = NULL;

    for (size_t i = 0; i < outcome->ended_count; i++) {
        const struct ended_rank *ended = &outcome->ended[i];

        if (!has_failed(outcome, &ended->end, must_confirm))
            continue;
        if (!is_echo(&ended->end))
            return ended;
        first_echo = first_echo ? first_echo : ended;
    }
    return first_echo;
}

bool verdict_lacks_cause(const struct outcome *outcome)
{
    const struct ended_rank *culprit = find_culprit(outcome, false);

    return culprit && is_echo(&culprit->end) && outcome->losses.count == 0;
}

struct finding *verdict_on_loss(const struct layout_node *node, const struct loss *loss,
                                struct findings *findings)
{
    const char *name = node->node.name;
    struct finding *finding;

    if (!loss->was_ready) {
        finding = node_explain_loss(&node->node, loss->status, loss->errors, findings);
        if (node->by_slurm)
            finding_fix(finding, "see that vfloom is installed at the same path on every node, and "
                                 "that srun works in this allocation");
        else if (loss->silent_seconds && layout_node_is_local(node))
            finding_fix(finding,
                        "see whether the file system of the program or its libraries hangs, "
                        "or the adapter's driver does");
        return finding;
    }
    if (loss->silent_seconds)
        finding =
            findings_error(findings, FINDING_NODE_UNREACHABLE, name,
                           "the node fell silent during the job, for %u s", loss->silent_seconds);
    else
        finding = findings_error(findings, FINDING_NODE_UNREACHABLE, name,
                                 "the connection to the node ended during the job");
    finding_evidence_tail(finding, loss->errors, 5);
    finding_fix(finding, "see whether it crashed, ran out of memory or lost its network");
    return finding;
}

static char *signal_text(int number)
{
    const char *name = sigabbrev_np(number);

    return name ? text_format("SIG%s (%s)", name, strsignal(number))
                : text_format("signal %d", number);
}

static struct finding *add_crash(const struct ended_rank *ended, const char *node,
                                 struct findings *findings)
{
    AUTO_FREE char *signal = signal_text(ended->end.signal);
    struct finding *finding =
        findings_error(findings, FINDING_RANK_CRASHED, node, "rank %u died of %s%s", ended->rank,
                       signal, ended->end.dumped_core ? ", and dumped core" : "");

    if (ended->end.signal == SIGKILL || ended->end.signal == SIGTERM)
        finding_fix(finding, "find what sent it: neither vfloom nor the kernel's OOM killer did");
    else if (ended->end.signal == SIGILL)
        finding_fix(finding, "rebuild the program for that node's CPU, or debug that rank");
    return finding;
}

static struct finding *add_own_account(const struct ended_rank *ended, const char *node,
                                       struct findings *findings)
{
    size_t first = findings->count;

    findings_copy(findings, &ended->end.findings, node);
    for (size_t i = first; i < findings->count; i++) {
        findings->items[i]->rank = (int)ended->rank;
        findings->items[i]->severity = SEVERITY_ERROR;
    }
    return findings->items[first];
}

static struct finding *add_failure(const struct ended_rank *ended, enum fate fate, const char *node,
                                   struct findings *findings)
{
    unsigned rank = ended->rank;

    switch (fate) {
    case FATE_EXPLAINED:
        return add_own_account(ended, node, findings);
    case FATE_OOM_KILLED:
        return findings_error(findings, FINDING_RANK_OOM_KILLED, node,
                              "the kernel's OOM killer ended rank %u", rank);
    case FATE_CRASHED:
        return add_crash(ended, node, findings);
    case FATE_ABORTED:
        return findings_error(findings, FINDING_RANK_ABORTED, node,
                              "rank %u aborted the job with code %d", rank, ended->end.exit_code);
    case FATE_EXITED:
        return findings_error(findings, FINDING_RANK_FAILED, node,
                              "rank %u exited with status %d%s", rank, ended->end.exit_code,
                              ended->end.joined && !ended->end.finalized ? ", before MPI_Finalize"
                                                                         : "");
    case FATE_UNFINALIZED:
        return findings_error(findings, FINDING_RANK_MISSING, node,
                              "rank %u exited without calling MPI_Finalize", rank);
    case FATE_SINGLETON:
        return findings_error(findings, FINDING_MPI_MISMATCH, node,
                              "rank %u started MPI as a singleton, and did not join the job", rank);
    case FATE_UNCONFIRMED:
        return findings_error(findings, FINDING_MPI_MISMATCH, node,
                              "rank %u ran on another MPI library despite --mpi bundled", rank);
    default:
        return findings_error(findings, FINDING_RANK_MISSING, node,
                              "rank %u exited without calling MPI_Init, which others did", rank);
    }
}

static void count_echoes(const struct outcome *outcome, const struct ended_rank *culprit,
                         bool must_confirm, struct finding *finding)
{
    size_t count = 0;

    for (size_t i = 0; i < outcome->ended_count; i++)
        count += &outcome->ended[i] != culprit &&
                 has_failed(outcome, &outcome->ended[i].end, must_confirm);
    if (count > 0)
        finding_evidence(finding, "%zu other %s failed too", count, count == 1 ? "rank" : "ranks");
}

static int exit_status_of(const struct rank_end *end)
{
    if (end->signal)
        return 128 + end->signal;
    return end->exit_code & 0xff ? end->exit_code & 0xff : EXIT_FINDING;
}

static const char *node_of(const struct layout *layout, const struct ended_rank *ended)
{
    return layout->nodes[layout->node_of_rank[ended->rank]].node.name;
}

static struct verdict blame(const struct request *request, const struct layout *layout,
                            const struct outcome *outcome, const struct ended_rank *culprit,
                            struct findings *findings)
{
    const struct rank_end *end = &culprit->end;
    const char *node = node_of(layout, culprit);
    enum fate fate = fate_of(end, request->bundled);
    struct finding *finding = add_failure(culprit, fate, node, findings);

    finding->rank = (int)culprit->rank;
    if (fate == FATE_UNCONFIRMED)
        finding_fix(
            finding,
            "link the program to its MPI dynamically, and see that no wrapper clears LD_AUDIT");
    if (fate == FATE_SINGLETON)
        finding_fix(finding, SINGLETON_FIX);
    if (is_echo(end) && outcome->losses.count == 0 && layout->node_count > 1)
        finding_evidence(finding, "every node still answers and no rank failed first, so the fault "
                                  "is in the fabric between them");
    count_echoes(outcome, culprit, request->bundled, finding);
    if (end->last_output && end->last_output[strspn(end->last_output, " \t\r\n")]) {
        size_t first = finding->evidence.count + 1;

        finding_evidence(finding, "its last lines:");
        finding_evidence_tail(finding, end->last_output, LAST_LINES);
        for (size_t i = first; i < finding->evidence.count; i++) {
            AUTO_FREE char *line = finding->evidence.items[i];

            finding->evidence.items[i] = text_format("  %.500s", line);
        }
    }
    return (struct verdict){exit_status_of(end), culprit, finding};
}

/* Every rank ended well, and none spoke to us. */
static void judge_silence(const struct request *request, const struct layout *layout,
                          const struct outcome *outcome, struct findings *findings)
{
    size_t linked = 0;

    for (size_t i = 0; i < outcome->ended_count; i++)
        linked += outcome->ended[i].end.expected;
    if (request->bundled)
        finding_fix(findings_error(findings, FINDING_MPI_MISMATCH, NULL,
                                   "no rank confirmed that it ran on the bundled library"),
                    "--mpi bundled needs a dynamically linked program that calls "
                    "MPI_Init");
    else if (linked > 1)
        finding_fix(findings_error(findings, FINDING_MPI_MISMATCH, NULL,
                                   "none of the %zu ranks joined the job: each ran as a singleton, "
                                   "or never called MPI_Init",
                                   layout->size),
                    SINGLETON_FIX);
}

static int add_ending(const struct request *request, const struct layout *layout,
                      const struct outcome *outcome, struct findings *findings)
{
    if (outcome->timed_out) {
        hang_describe(&outcome->whereabouts, layout,
                      findings_error(findings, FINDING_JOB_TIMEOUT, NULL,
                                     "the job was still running after %g s", request->timeout));
    } else if (outcome->signal) {
        AUTO_FREE char *signal = signal_text(outcome->signal);

        hang_describe(&outcome->whereabouts, layout,
                      findings_error(findings, FINDING_JOB_INTERRUPTED, NULL,
                                     "the job was ended by %s", signal));
        return 128 + outcome->signal;
    } else if (outcome->output_error == EPIPE) {
        return 128 + SIGPIPE; /* quietly, as any program in a pipeline */
    } else if (outcome->output_error) {
        errno = outcome->output_error;
        findings_errno(findings, NULL, "cannot write the job's output");
    }
    return findings_exit_status(findings);
}

/* A rank that gave up, or that its library stopped, may have said why. */
static void read_last_words(const struct layout *layout, const struct ended_rank *culprit,
                            struct findings *findings)
{
    enum fate fate = fate_of(&culprit->end, false);

    if (fate == FATE_EXITED || fate == FATE_ABORTED || fate == FATE_UNFINALIZED ||
        (fate == FATE_CRASHED && (culprit->end.signal == SIGABRT || culprit->end.signal == SIGBUS)))
        diagnosis_read(culprit, node_of(layout, culprit), findings);
}

/* So may those of a job that hung, though nothing proves that it was the cause. */
static void read_hung_ranks(const struct layout *layout, const struct outcome *outcome,
                            struct findings *findings)
{
    size_t first = findings->count, tried = 0;

    for (size_t i = 0; i < outcome->ended_count && findings->count == first; i++) {
        if (outcome->ended[i].end.last_output && tried++ < HUNG_RANKS_READ)
            diagnosis_read(&outcome->ended[i], node_of(layout, &outcome->ended[i]), findings);
    }
    for (size_t i = first; i < findings->count; i++)
        findings->items[i]->severity = SEVERITY_WARNING;
}

struct verdict verdict_reach(const struct request *request, const struct layout *layout,
                             struct outcome *outcome, struct findings *findings)
{
    const struct ended_rank *culprit = find_culprit(outcome, request->bundled);
    bool hung = outcome->timed_out || outcome->signal;
    bool lacks_cause = !culprit || is_echo(&culprit->end);
    bool lost = outcome->losses.count > 0 && (lacks_cause || outcome->lost_first);
    struct verdict verdict = {0};

    /* A link that went down explains ranks that lost their peers, or waited for them. */
    if (!lost && lacks_cause && (culprit || hung)) {
        for (size_t i = 0; i < outcome->faults.count; i++)
            outcome->faults.items[i]->severity = SEVERITY_ERROR;
        findings_move(findings, &outcome->faults);
    }
    if (lost) {
        count_echoes(outcome, NULL, request->bundled, outcome->losses.items[0]);
    } else if (culprit) {
        read_last_words(layout, culprit, findings);
        verdict = blame(request, layout, outcome, culprit, findings);
    } else if (hung) {
        read_hung_ranks(layout, outcome, findings);
    } else if (outcome->started && !outcome->joined && !outcome->output_error) {
        judge_silence(request, layout, outcome, findings);
    }
    findings_move(findings, &outcome->losses);
    findings_move(findings, &outcome->faults);
    findings_move(findings, &outcome->leftovers);
    findings_move(findings, &outcome->preflight);
    int ending_status = add_ending(request, layout, outcome, findings);

    verdict.exit_status = verdict.exit_status ? verdict.exit_status : ending_status;
    return verdict;
}
