#include "agent/command/backup/summary.h"
#include "agent/command/backup/take.h"
#include "agent/command/backup/upkeep.h"
#include "agent/command/cli/commands.h"
#include "agent/command/cli/common_options.h"
#include "agent/data/description/piped.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/text.h"
#include "agent/shared/disk/disk_view.h"
#include "agent/shared/finding/conclude.h"

#include <sys/stat.h>

struct asked {
    const char *path, *to;
    unsigned keep;
    bool as_json;
};

/* The hosts are locked only for this long. */
static int take_from_hosts(const struct description *description,
                           const struct backup_folder *folder, struct backup_manifest *manifest,
                           uint64_t *sent, struct findings *findings)
{
    AUTO_SURVEY struct survey survey = {0};

    if (survey_take(description, SURVEY_TO_CHANGE, &survey, findings) < 0)
        return -1;
    return backup_take(&survey, folder, manifest, sent, findings);
}

static void report(const struct asked *asked, const struct backup_folder *folder,
                   const struct backup_manifest *manifest, uint64_t sent, json_t *result)
{
    unsigned number = folder->numbers[folder->count - 1];
    AUTO_FREE char *path = backup_path(folder, number, NULL);

    progress_clear();
    json_object_update_new(result, backup_summary(number, manifest));
    json_object_set_new(result, "path", json_text(path));
    json_object_set_new(result, "sent_bytes", json_integer((json_int_t)sent));
    if (!asked->as_json)
        printf("Backup %u of cluster %s is in %s. %s was sent.\n", number, manifest->settings.name,
               path, size_text(sent).text);
    fflush(stdout);
}

static void back_up(const struct asked *asked, json_t *result, struct findings *findings)
{
    size_t size;
    const char *lasting = description_lasting_path(asked->path);
    AUTO_FREE char *text = lasting ? file_read(lasting, DESCRIPTION_LARGEST_FILE, &size) : NULL;
    AUTO_DESCRIPTION struct description *description =
        text ? description_parse(asked->path, text, size, findings)
             : description_load(asked->path, findings);
    AUTO_BACKUP_FOLDER struct backup_folder folder = BACKUP_FOLDER_NONE;
    AUTO_RECORD(backup_manifest) manifest = {0};
    AUTO_FREE char *here = realpath(".", NULL);
    uint64_t sent = 0;

    if (!description || !text || disk_view_need_tools(findings) < 0 ||
        backup_folder_claim(&folder, asked->to, description->name, findings) < 0)
        return;
    /* The relative paths of a piped description start here, as those of the default file do. */
    const char *path =
        description_is_descriptor(asked->path) ? DESCRIPTION_DEFAULT_PATH : asked->path;

    manifest.description_path =
        path[0] == '/' || !here ? xstrdup(path) : text_format("%s/%s", here, path);
    if (take_from_hosts(description, &folder, &manifest, &sent, findings) < 0 ||
        backup_folder_commit(&folder, &manifest, text, size, findings) < 0) {
        backup_folder_drop_draft(&folder);
        return;
    }
    report(asked, &folder, &manifest, sent, result);
    if (asked->keep)
        backup_prune(&folder, asked->keep, description, findings);
    backup_shorten_chains(&folder, &manifest, findings);
    progress_clear();
}

int command_backup(int argc, char **argv)
{
    struct asked asked = {.path = DESCRIPTION_DEFAULT_PATH};
    const struct usage usage = {
        .command = "vfloom backup",
        .summary = "Copies the cluster as it is at one moment: its description, the guests' disks "
                   "with their images, and the shared home. Jobs keep running. A later backup into "
                   "the same folder sends only what has changed.",
        .example = "vfloom backup --to /srv/backups/physics --keep 14",
        .options =
            (const struct option_spec[]){
                {"to", 0, "DIR", "The folder of this cluster's backups, which only you may read",
                 .text = &asked.to},
                {"keep", 0, "N", "Afterwards, delete all but the latest N backups",
                 .number = &asked.keep, .least = 1},
                DESCRIPTION_OPTION(asked.path),
                {"json", .help = "Print the result and findings as JSON", .flag = &asked.as_json},
                {0},
            },
    };
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_JSON json_t *result = json_object();

    options_parse(&usage, argc, argv);
    if (!asked.to || !*asked.to)
        usage_error(usage.command, "name the folder with --to");
    /* Also for the files that qemu-img makes, should one be copied out of the folder. */
    umask(077);
    back_up(&asked, result, &findings);
    return findings_conclude(&findings, asked.as_json, result);
}
