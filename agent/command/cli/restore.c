#include "agent/judgement/plan/restore.h"
#include "agent/command/backup/send.h"
#include "agent/command/backup/summary.h"
#include "agent/command/backup/upkeep.h"
#include "agent/command/change/caller.h"
#include "agent/command/change/execute.h"
#include "agent/command/change/images.h"
#include "agent/command/cli/change_request.h"
#include "agent/command/cli/commands.h"
#include "agent/command/target/keepalive.h"
#include "agent/command/target/target.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/disk/disk_view.h"
#include "agent/shared/finding/conclude.h"

struct restoring {
    struct request request;
    unsigned number;
    bool lists, only_verifies;
    struct backup_folder folder;
    struct backup_manifest manifest;
    struct restoration restoration;
    json_t *result;
};

static struct description *find_description(const struct restoring *restoring,
                                            struct findings *findings)
{
    const char *named = restoring->request.path;

    if (named)
        return description_load(named, findings);
    if (file_exists(DESCRIPTION_DEFAULT_PATH)) {
        AUTO_DESCRIPTION struct description *here =
            description_load(DESCRIPTION_DEFAULT_PATH, findings);

        if (!here || strcmp(here->name, restoring->manifest.settings.name) == 0)
            return TAKE(here);
    }
    AUTO_FREE char *path = backup_path(&restoring->folder, restoring->number, BACKUP_DESCRIPTION);
    size_t size;
    AUTO_FREE char *text = file_read(path, DESCRIPTION_LARGEST_FILE, &size);

    progress_step("using the backup's own description, %s", path);
    return text ? description_parse(restoring->manifest.description_path, text, size, findings)
                : description_load(path, findings);
}

static int verify(const struct restoring *restoring, const struct map *guests, bool home,
                  struct findings *findings)
{
    if (backup_verify(&restoring->folder, restoring->number, &restoring->manifest, guests, home,
                      findings) < 0)
        return -1;
    progress_step("verified backup %u, of %s", restoring->number, restoring->manifest.time);
    return 0;
}

/* What the hosts turn out to lack is chosen late, and so is verified late. */
static int complete_choice(struct restoring *restoring, const struct survey *survey,
                           struct description *description, struct findings *findings)
{
    AUTO_KEEPALIVE *keepalive =
        keepalive_start(survey->links, survey->site.host_count, KEEPALIVE_SECONDS);
    struct restoration *restoration = &restoring->restoration;
    size_t verified = restoration->guests.count;
    bool had_home = restoration->home;
    AUTO_MAP struct map added = {0};

    restoration_complete(restoration, &survey->site, description, findings);
    for (size_t i = verified; i < restoration->guests.count; i++)
        map_put(&added, restoration->guests.entries[i]->key);
    if (findings_failed(findings))
        return -1;
    return added.count || restoration->home != had_home
               ? verify(restoring, &added, restoration->home != had_home, findings)
               : 0;
}

static int make_plan(const struct restoring *restoring, struct site *site, bool builds,
                     struct plan *plan, struct findings *planned)
{
    struct up_options options = restoring->request.up;

    findings_clear(planned);
    if (images_gather(site, builds, planned) < 0 || up_options_make_secrets(&options, planned) < 0)
        return -1;
    backup_offer_images(&restoring->folder, &restoring->manifest, &site->images);
    plan_restore(site, &restoring->restoration, &options, plan, planned);
    return findings_failed(planned) ? -1 : 0;
}

static void change_hosts(const struct restoring *restoring, struct survey *survey,
                         struct findings *findings)
{
    AUTO_PLAN struct plan plan = {0};

    if (make_plan(restoring, &survey->site, false, &plan, findings) < 0)
        return;
    request_show_plan(&restoring->request, &plan, restoring->result);
    if (consent_obtain(&plan, &restoring->request.consent, findings) == 0 &&
        (!plan.needs_appliance ||
         make_plan(restoring, &survey->site, true, &plan, findings) == 0) &&
        backup_send(&restoring->folder, restoring->number, &plan, survey->links, findings) == 0 &&
        plan_execute(&plan, survey, restoring->request.boot_seconds, findings) == 0)
        progress_step("restored from backup %u, of %s", restoring->number,
                      restoring->manifest.time);
}

static void restore(struct restoring *restoring, struct findings *findings)
{
    struct restoration *restoration = &restoring->restoration;
    const char *guests = restoring->request.guests;
    AUTO_DESCRIPTION struct description *description = find_description(restoring, findings);
    AUTO_SURVEY struct survey survey = {0};
    AUTO_FINDINGS struct findings of_change = {0};

    if (!description ||
        (guests && target_choose_guests(description, guests, &restoration->guests, findings) < 0) ||
        restoration_choose(restoration, description, &restoring->manifest, findings) < 0 ||
        verify(restoring, &restoration->guests, restoration->home, findings) < 0 ||
        survey_take(description, SURVEY_TO_CHANGE, &survey, findings) < 0)
        return;
    survey.site.backup = &restoring->manifest;
    if (complete_choice(restoring, &survey, description, findings) == 0)
        change_hosts(restoring, &survey, &of_change);
    findings_move(findings, &of_change);
}

static void use_folder(struct restoring *restoring, struct findings *findings)
{
    if (restoring->lists) {
        json_object_set_new(
            restoring->result, "backups",
            backups_list(&restoring->folder, restoring->request.as_json ? NULL : stdout, findings));
        return;
    }
    if (backup_folder_load(&restoring->folder, restoring->number, &restoring->manifest, findings) <
            0 ||
        disk_view_need_tools(findings) < 0)
        return;
    json_object_set_new(restoring->result, "backup",
                        backup_summary(restoring->number, &restoring->manifest));
    if (restoring->only_verifies)
        verify(restoring, NULL, true, findings);
    else
        restore(restoring, findings);
}

int command_restore(int argc, char **argv)
{
    struct restoring restoring = {
        .request = {.boot_seconds = BOOT_SECONDS, .up.user = cluster_default_user()},
        .folder = BACKUP_FOLDER_NONE};
    struct request *request = &restoring.request;
    const struct usage usage = {
        .command = "vfloom restore",
        .operands = "DIR [GUESTS...]",
        .summary = "Verifies the latest backup in a folder, and brings back some guests, the "
                   "shared home, or by default all of it. The description says on which hosts. "
                   "Lists what it would overwrite, and asks first.",
        .example = "vfloom restore /srv/backups/physics vcn03",
        .options =
            (const struct option_spec[]){
                {"home", .help = "Restore the shared home, which restarts the guests",
                 .flag = &restoring.restoration.home},
                {"number", 0, "N", "Use that backup instead of the latest",
                 .number = &restoring.number, .least = 1},
                {"list", .help = "Only list the folder's backups", .flag = &restoring.lists},
                {"verify", .help = "Only verify the backup, which needs no host",
                 .flag = &restoring.only_verifies},
                {"file", 'f', "FILE",
                 "The description (default ./" DESCRIPTION_DEFAULT_PATH
                 " if it is this cluster's, else the backup's own)",
                 .text = &request->path},
                {"json", .help = "Print the changes and findings as JSON",
                 .flag = &request->as_json},
                YES_OPTION(*request),
                FORCE_OPTION(*request, "Even while jobs run in what is overwritten"),
                {"remove-orphans",
                 .help = "Forget, or empty, the hosts that the description dropped",
                 .flag = &request->up.remove_orphans},
                BOOT_OPTION(*request),
                {0},
            },
    };
    size_t count = (size_t)options_parse(&usage, argc, argv);

    if (!count)
        usage_error(usage.command, "name the folder of backups");
    if (restoring.lists && restoring.only_verifies)
        usage_error(usage.command, "choose one of --list and --verify");
    if ((restoring.lists || restoring.only_verifies) && (count > 1 || restoring.restoration.home))
        usage_error(usage.command, "--list and --verify take neither guests nor --home");
    AUTO_FREE char *guests = request->guests =
        count > 1 ? strings_join(&(struct strings){argv + 1, count - 1}, ",") : NULL;
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_JSON json_t *result = restoring.result = json_pack("{s[]}", "changes");

    if (backup_folder_open(&restoring.folder, argv[0], &restoring.number, &findings) == 0)
        use_folder(&restoring, &findings);
    backup_folder_close(&restoring.folder);
    backup_manifest_clear(&restoring.manifest);
    restoration_clear(&restoring.restoration);
    return findings_conclude(&findings, request->as_json, result);
}
