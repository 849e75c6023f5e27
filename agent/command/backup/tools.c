#include "agent/command/backup/tools.h"

#include "agent/shared/base/process.h"
#include "agent/shared/base/sha256.h"
#include "agent/shared/base/text.h"
#include "agent/shared/finding/json.h"
#include "agent/shared/record/record.h"

#include <fcntl.h>
#include <unistd.h>

/* Returns what it printed, or NULL. It takes as long as the files are large, and Ctrl-C reaches it.
 */
static char *run_qemu_img(const char *const *argv, struct findings *findings)
{
    AUTO_RESULT struct process_result result = process_run(argv, NULL, DEADLINE_NEVER);

    if (result.status == 0)
        return TAKE(result.output);
    finding_evidence_tail(
        findings_error(findings, FINDING_BACKUP_FAILED, NULL, "qemu-img %s failed", argv[1]),
        result.errors, 3);
    return NULL;
}

int qcow2_create(const char *path, uint64_t bytes, struct backing backing,
                 struct findings *findings)
{
    AUTO_STRINGS struct strings command = {0};

    STRINGS_ADD(&command, "qemu-img", "create", "-f", "qcow2");
    if (backing.path)
        STRINGS_ADD(&command, "-b", backing.path, "-F", backing.format);
    strings_add(&command, path);
    strings_addf(&command, "%ju", (uintmax_t)bytes);
    AUTO_FREE char *output = run_qemu_img(strings_vector(&command), findings);

    return output ? 0 : -1;
}

int qcow2_rebase(const char *path, struct backing backing, struct findings *findings)
{
    AUTO_STRINGS struct strings command = {0};
    /* qemu-img does not fail if its last flush does. A descriptor that was open by then is told. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return findings_errno(findings, NULL, "cannot read %s", path);
    STRINGS_ADD(&command, "qemu-img", "rebase", "-f", "qcow2", "-b",
                backing.path ? backing.path : "");
    if (backing.path)
        STRINGS_ADD(&command, "-F", backing.format);
    strings_add(&command, path);
    AUTO_FREE char *output = run_qemu_img(strings_vector(&command), findings);

    if (!output)
        return -1;
    return fsync(fd) < 0 ? findings_errno(findings, NULL, "cannot write %s", path) : 0;
}

struct chain_link {
    char *backing;
};

#define RECORD struct chain_link
static RECORD_TYPE(chain_link_type, FIELD(TEXT, backing, .key = "backing-filename"));
#undef RECORD

int qcow2_list_backings(const char *path, struct strings *names, struct findings *findings)
{
    AUTO_FREE char *output = run_qemu_img(
        ARGV("qemu-img", "info", "-f", "qcow2", "--backing-chain", "--output=json", path),
        findings);

    if (!output)
        return -1;
    AUTO_JSON json_t *chain = json_loads(output, 0, NULL);

    for (size_t i = 0; i < json_array_size(chain); i++) {
        struct chain_link link = {0};

        record_from_json(&chain_link_type, &link, json_array_get(chain, i));
        if (link.backing)
            strings_take(names, link.backing);
    }
    if (json_array_size(chain) == names->count + 1)
        return 0;
    findings_error(findings, FINDING_BACKUP_FAILED, NULL,
                   "qemu-img does not say what lies under %s", path);
    return -1;
}

char *file_sha256(const char *path)
{
    AUTO_RESULT struct process_result result =
        process_run(ARGV("sha256sum", "--zero", "--", path), NULL, DEADLINE_NEVER);

    return result.status == 0 ? xstrndup(result.output, SHA256_DIGITS) : NULL;
}
