#include "agent/judgement/partitions/partitions.h"
#include "agent/data/description/identity.h"

#include "agent/command/cli/commands.h"
#include "agent/command/cli/common_options.h"
#include "agent/shared/base/address.h"
#include "agent/shared/base/deadline.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/text.h"
#include "agent/shared/base/utf8.h"
#include "agent/shared/finding/conclude.h"
#include "agent/shared/finding/json.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_LIMIT = 256 << 20,
    LOCK_SECONDS = 10,
};

/* The file itself is replaced, so its folder carries the lock. */
static int lock_folder_of(const char *path)
{
    struct deadline deadline = deadline_in(LOCK_SECONDS);
    AUTO_FREE char *copy = xstrdup(path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    while (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK || !deadline_pause(deadline, 0.02))
            close_descriptor(&folder);
    }
    return folder;
}

/* Returns whether the file changed. */
static bool merge_into(const struct description *description, const char *named, bool remove,
                       struct findings *findings)
{
    AUTO_FREE char *resolved = realpath(named, NULL);
    const char *path = resolved ? resolved : named;
    AUTO_CLOSE int lock = lock_folder_of(path);

    if (lock < 0 && errno == EWOULDBLOCK) {
        finding_fix(findings_error(findings, FINDING_SYSTEM_ERROR, NULL,
                                   "cannot lock the folder of %s: another process held it for %d s",
                                   named, LOCK_SECONDS),
                    "find that process with lslocks, and run the command again when it has ended");
        return false;
    }

    struct stat status = {0};
    size_t size = 0;
    AUTO_FREE char *text = lock < 0 ? NULL : file_read(path, FILE_LIMIT, &size);

    if (lock < 0 || (text ? stat(path, &status) < 0 : errno != ENOENT)) {
        findings_errno(findings, NULL, "cannot read %s", named);
        return false;
    }
    if (text && (strlen(text) != size || !S_ISREG(status.st_mode))) {
        AUTO_FREE char *advice = utf8_advice(named, text, size);

        finding_fix(findings_error(findings, FINDING_DESCRIPTION_INVALID, NULL,
                                   "%s is not a file of plain text", named),
                    "%s",
                    S_ISREG(status.st_mode) ? advice : "name the subnet manager's partitions.conf");
        return false;
    }
    AUTO_FREE char *merged =
        partitions_merge(description, named, text ? text : "", remove, findings);

    if (!merged || text_equal(merged, text ? text : ""))
        return false;
    int written = text ? file_replace(path, merged, strlen(merged), status.st_mode & ALLPERMS)
                       : file_deliver(path, merged, strlen(merged), 0644);

    if (written < 0 || (text && geteuid() == 0 && chown(path, status.st_uid, status.st_gid) < 0)) {
        findings_errno(findings, NULL, "cannot write %s", named);
        return false;
    }
    return true;
}

static json_t *partition_json(const struct description *description, const char *rules,
                              bool changed)
{
    json_t *members = json_array();

    for (size_t i = 0; i < description->guest_count; i++) {
        const struct guest_description *guest = &description->guests[i];
        json_t *guids = json_array();

        for (size_t rail = 0; rail < description->fabric.rail_count; rail++)
            json_array_append_new(
                guids, json_string(guid_text(identity_on_rail(guest, rail).port_guid).text));
        json_array_append_new(members, json_pack("{ss ss so}", "name", guest->name, "guid",
                                                 guid_text(guest->port_guid).text, "guids", guids));
    }
    return json_pack("{ss si so ss sb}", "name", description->name, "pkey",
                     description->fabric.pkey ? description->fabric.pkey : 0x7fff, "guests",
                     members, "rules", rules, "changed", changed);
}

int command_partitions(int argc, char **argv)
{
    const char *path = DESCRIPTION_DEFAULT_PATH, *merge = NULL;
    bool as_json = false, remove = false;
    const struct usage usage = {
        .command = "vfloom partitions",
        .summary =
            "Prints the cluster's rules for the subnet manager's partitions.conf. Guests are "
            "full members of the cluster's partition, and limited members of the default.",
        .example = "sudo vfloom partitions --merge /etc/opensm/partitions.conf",
        .options =
            (const struct option_spec[]){
                DESCRIPTION_OPTION(path),
                {"merge", 0, "FILE", "Update the cluster's block in this file, and keep the rest",
                 .text = &merge},
                {"remove", .help = "With --merge, take the block out", .flag = &remove},
                {"json", .help = "Print the rules and findings as JSON", .flag = &as_json},
                {0},
            },
    };
    AUTO_FINDINGS struct findings findings = {0};

    options_parse(&usage, argc, argv);
    if (remove && !merge)
        usage_error(usage.command, "--remove needs --merge FILE");
    AUTO_DESCRIPTION struct description *description = description_load(path, &findings);

    if (description && description->fabric.type > FABRIC_INFINIBAND)
        finding_fix(findings_error(&findings, FINDING_DESCRIPTION_INVALID, NULL,
                                   "the fabric is %s, and only InfiniBand has partitions",
                                   fabric_type_name(description->fabric.type)),
                    "on Ethernet, vlan keeps clusters apart, and needs no subnet manager");
    if (findings_failed(&findings))
        return findings_conclude(&findings, as_json, NULL);

    AUTO_FREE char *rules = partitions_block(description);
    bool changed = merge && merge_into(description, merge, remove, &findings);
    AUTO_JSON json_t *result = as_json ? partition_json(description, rules, changed) : NULL;

    if (!as_json && !merge)
        fputs(rules, stdout);
    else if (!as_json && !findings_failed(&findings))
        puts(changed ? "The file has changed: send the subnet manager SIGHUP, so that it reads it."
                     : "The file is up to date.");
    return findings_conclude(&findings, as_json, result);
}
