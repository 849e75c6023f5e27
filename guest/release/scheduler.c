#include "guest/release/scheduler.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "guest/setup/slurm.h"
#include "guest/setup/waiting.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#define RESERVATION "vfloom-away-"

enum {
    NOTES_LIMIT = 16 << 20
};

/* Exists from an absence until all is put back. Each line has a job or JOB/STEP, its limit, and the
 * time at which that was lifted. It outlasts a reboot, as the jobs on other guests do. */
static char *notes_path(const struct setup_folders *folders)
{
    return text_format("%s/lifted-limits", folders->state);
}

/* What the command printed, or NULL if it failed. */
static char *output_of(const char *const *command, struct deadline deadline)
{
    AUTO_RESULT struct process_result result = process_run(command, NULL, deadline);

    return result.status == 0 ? TAKE(result.output) : NULL;
}

static bool succeeds(const char *const *command, struct deadline deadline)
{
    AUTO_FREE char *output = output_of(command, deadline);

    return output;
}

uint64_t scheduler_minutes(const char *time)
{
    static const unsigned seconds_in[] = {1, 60, 60 * 60, 24 * 60 * 60};
    AUTO_STRINGS struct strings parts = {0};
    uint64_t seconds = 0, number;

    strings_split(&parts, time, "-:");
    for (size_t i = 0; i < parts.count; i++) {
        if (i == COUNT_OF(seconds_in) ||
            !text_to_number(parts.items[parts.count - 1 - i], 10, UINT32_MAX, &number))
            return 0;
        seconds += number * seconds_in[i];
    }
    return (seconds + 59) / 60;
}

/* squeue names an array's step by the array and the index, which scontrol does not take. */
static char *limit_owner(const char *noted)
{
    const char *step = strrchr(noted, '.');

    return step ? text_format("StepId=%.*s%s", (int)strcspn(noted, "/"), noted, step)
                : text_format("JobId=%s", noted);
}

/* Either lifts the limits in the notes, or puts them back. Returns false if a job refused, as one
 * that has ended does. */
static bool set_limits(const char *notes, bool lifts, struct deadline deadline)
{
    AUTO_STRINGS struct strings words = {0};
    bool all_are_set = true;

    strings_split(&words, notes, " \n");
    for (size_t i = 0; i + 2 < words.count; i += 3) {
        uint64_t minutes = scheduler_minutes(words.items[i + 1]), now = (uint64_t)time(NULL), since;

        if (!minutes || !text_to_number(words.items[i + 2], 10, UINT64_MAX, &since))
            continue;
        minutes += since < now ? (now - since + 59) / 60 : 0;

        AUTO_FREE char *owner = limit_owner(words.items[i]);
        AUTO_FREE char *limit =
            lifts ? xstrdup("TimeLimit=UNLIMITED") : text_format("TimeLimit=%" PRIu64, minutes);

        all_are_set &= succeeds(ARGV("scontrol", "update", owner, limit), deadline);
    }
    return all_are_set;
}

/* As lines for the notes, or NULL. Outside an allocation, srun gives --time to its step too. */
static char *list_limits(const char *node, struct deadline deadline)
{
    long long now = time(NULL);
    AUTO_FREE char *of_job = text_format("--format=%%A %%l %lld", now);
    AUTO_FREE char *of_step = text_format("--Format=JobID:0/,StepID:0 ,TimeLimit:0 %lld", now);
    AUTO_FREE char *jobs = output_of(
        ARGV("squeue", "--noheader", "--all", "--states=RUNNING", "--nodelist", node, of_job),
        deadline);
    AUTO_FREE char *steps = output_of(
        ARGV("squeue", "--noheader", "--all", "--steps", "--nodelist", node, of_step), deadline);

    return jobs && steps ? text_format("%s%s", jobs, steps) : NULL;
}

static bool lift_limits(const struct setup_folders *folders, const char *node,
                        struct deadline deadline)
{
    AUTO_FREE char *path = notes_path(folders), *before = file_read(path, NOTES_LIMIT, NULL);
    AUTO_FREE char *limits = list_limits(node, deadline);
    AUTO_FREE char *notes = text_format("%s%s", before ? before : "", limits ? limits : "");

    return file_replace(path, notes, strlen(notes), 0600) == 0 && limits &&
           set_limits(limits, true, deadline);
}

static char *list_reservations(struct deadline deadline)
{
    return output_of(ARGV("scontrol", "--oneliner", "show", "reservations"), deadline);
}

static char *reservation_of(const char *node)
{
    return text_format("ReservationName=" RESERVATION "%s", node);
}

static bool lists_own(const char *reservations, const char *node)
{
    AUTO_FREE char *name = reservation_of(node), *word = text_format("%s ", name);

    return strstr(reservations, word);
}

static bool reserve(const char *node, struct deadline deadline)
{
    AUTO_FREE char *reservations = list_reservations(deadline);
    AUTO_FREE char *name = reservation_of(node), *nodes = text_format("Nodes=%s", node);

    return reservations &&
           (lists_own(reservations, node) ||
            succeeds(ARGV("scontrol", "create", "reservation", name, nodes, "Users=root",
                          "StartTime=now", "Duration=UNLIMITED", "Flags=IGNORE_JOBS,OVERLAP"),
                     deadline));
}

/* The controller restarts for its own absence, which a suspension begins at the same time. Its
 * guest waits for it too: one that is still starting when its address goes can resolve no name. */
static bool tell_controller(const struct setup_folders *folders, const char *node,
                            struct deadline deadline)
{
    bool is_reserved = false, is_lifted = false;

    do {
        is_reserved = is_reserved || reserve(node, deadline);
        is_lifted = is_lifted || lift_limits(folders, node, deadline);
    } while (!(is_reserved && is_lifted) && deadline_pause(deadline, 1));
    return is_reserved && is_lifted;
}

void scheduler_announce_absence(const struct setup_folders *folders,
                                const struct guest_config *config, struct deadline deadline,
                                struct findings *findings)
{
    if (!text_equal(config->scheduler, "slurm"))
        return;
    waiting_for("Slurm to excuse it");

    bool is_told = !slurm_is_controller(config) || slurm_excuse_silence(true, deadline);

    is_told &= tell_controller(folders, config->name, deadline);
    if (!is_told)
        findings_warning(findings, FINDING_SCHEDULER_FAILED, NULL,
                         "Slurm could not be told of the pause, and may end jobs for it");
}

bool scheduler_catch_up(const struct setup_folders *folders, const struct guest_config *config,
                        bool may_be_reserved, struct deadline deadline)
{
    AUTO_FREE char *path = notes_path(folders), *notes = file_read(path, NOTES_LIMIT, NULL);

    if (!text_equal(config->scheduler, "slurm"))
        return false;
    if (!notes && !may_be_reserved && !slurm_is_controller(config))
        return true;
    AUTO_FREE char *reservations = list_reservations(deadline), *own = reservation_of(config->name);

    if (reservations && lists_own(reservations, config->name)) {
        free(reservations);
        reservations = succeeds(ARGV("scontrol", "delete", own), deadline)
                           ? list_reservations(deadline)
                           : NULL;
    }
    if (!reservations)
        return false;

    bool any_is_away = strstr(reservations, "ReservationName=" RESERVATION);

    if (notes && !any_is_away) {
        set_limits(notes, false, deadline);
        if (!deadline_passed(deadline))
            unlink(path);
    }
    if (slurm_is_controller(config))
        slurm_excuse_silence(any_is_away, deadline);
    return true;
}
