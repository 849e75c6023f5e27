#include "agent/command/change/cloud_image.h"

#include "agent/data/cluster/disk_info.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/hash.h"
#include "agent/shared/base/prefix.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/progress.h"
#include "agent/shared/base/sha256.h"
#include "agent/shared/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TOOL_SECONDS = 3600,
    SECTOR = 512,
    STATUS_ONLY_LEAKS = 3, /* of qemu-img check */
};

static char *cache_path(const char *kind, const char *identity)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    AUTO_FREE char *folder = base && *base == '/'
                                 ? text_format("%s/vfloom/cloud", base)
                                 : text_format("%s/.cache/vfloom/cloud", home ? home : "");

    folder_make(folder, 0700);
    return text_format("%s/%s-%s", folder, kind, content_hash(identity, strlen(identity)).text);
}

static struct finding *refuse(const char *path, const char *why, struct findings *findings)
{
    return findings_error(findings, FINDING_IMAGE_CORRUPT, NULL, "%s %s", path, why);
}

/* Returns the output; or NULL with a finding, which is `complaint` about `path` if the tool ran. */
static char *run_tool(const char *const *argv, const char *path, const char *complaint,
                      struct findings *findings)
{
    AUTO_RESULT struct process_result result = process_run(argv, NULL, deadline_in(TOOL_SECONDS));

    if (result.status == 0 || (result.status == STATUS_ONLY_LEAKS && text_equal(argv[1], "check")))
        return TAKE(result.output);
    if (result.status == STATUS_NOT_FOUND)
        finding_fix(findings_error(findings, FINDING_TOOL_MISSING, NULL,
                                   "%s, which cloud images need, is not installed", argv[0]),
                    "install qemu-utils and xorriso on this machine");
    else
        finding_evidence_tail(refuse(path, complaint, findings), result.errors, 3);
    return NULL;
}

/* A raw disk that a BIOS can boot ends its first sector with 55 AA, whatever else it holds. */
static bool has_boot_sector(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    unsigned char mark[2];

    return pread(fd, mark, sizeof mark, SECTOR - sizeof mark) == sizeof mark && mark[0] == 0x55 &&
           mark[1] == 0xaa;
}

/* Returns the format, or NULL with a finding. */
static const char *inspect(const char *path, struct findings *findings)
{
    AUTO_FREE char *output = run_tool(ARGV("qemu-img", "info", "-U", "--output=json", path), path,
                                      "is damaged", findings);
    AUTO_RECORD(disk_info) info = {0};

    if (!output)
        return NULL;
    record_parse(&disk_info_type, &info, output, strlen(output));
    const char *format = info.format;

    if (text_equal(format, "raw") && has_boot_sector(path))
        return "raw";
    if (text_equal(format, "raw")) {
        finding_fix(refuse(path, "is neither qcow2 nor a raw disk with a boot sector", findings),
                    "unpack it if it is compressed, or download it again");
        return NULL;
    }
    if (!text_equal(format, "qcow2") || info.has_backing_file || info.details.data.has_data_file ||
        info.encrypted) {
        finding_fix(refuse(path, "is not one plain qcow2 or raw file", findings),
                    "make one of it: qemu-img convert -O qcow2 %s NEW.qcow2", path);
        return NULL;
    }
    AUTO_FREE char *report =
        run_tool(ARGV("qemu-img", "check", "-f", "qcow2", path), path, "is damaged", findings);

    return report ? "qcow2" : NULL;
}

static char *digest(const char *path, struct findings *findings)
{
    AUTO_FREE char *output =
        run_tool(ARGV("sha256sum", "--zero", "--", path), path, "cannot be read", findings);

    return output ? xstrndup(output, SHA256_DIGITS) : NULL;
}

struct image_memo {
    char *format, *sha256;
};

#define RECORD struct image_memo
static RECORD_TYPE(image_memo_type, FIELD(REQUIRED, format), FIELD(REQUIRED, sha256));
#undef RECORD

/* Reading gigabytes at every `up` is too slow, so what was learnt lasts until the file changes.
 * The host checks the digest again as it receives the file. */
static bool examine(const char *path, const struct stat *status, struct image_memo *known,
                    struct findings *findings)
{
    AUTO_FREE char *identity = text_format(
        "%s %ju %jd %jd.%ld", path, (uintmax_t)status->st_ino, (intmax_t)status->st_size,
        (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
    AUTO_FREE char *memo = cache_path("image", identity);

    if (!record_load(&image_memo_type, known, memo))
        return true;
    record_clear(&image_memo_type, known);
    progress_update("checking %s", path);
    known->format = xstrdup(inspect(path, findings));
    known->sha256 = known->format ? digest(path, findings) : NULL;
    progress_clear();

    AUTO_JSON json_t *learnt = record_to_json(&image_memo_type, known);

    if (known->sha256)
        json_dump_file(learnt, memo, 0);
    return known->sha256;
}

static char *seed_content(const char *folder)
{
    AUTO_STRINGS struct strings names = {0};
    AUTO_STRINGS struct strings texts = {0};

    folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *text = attribute_read("%s/%s", folder, names.items[i]);

        strings_add(&texts, text ? text : "");
    }
    return strings_join(&texts, "\n");
}

/* The same for every guest, since the agent brings each its name, users and addresses. */
static char *add_seed(struct image_set *images, struct findings *findings)
{
    AUTO_FREE char *folder = prefix_path("share/vfloom/seed");
    AUTO_FREE char *content = seed_content(folder);
    AUTO_FREE char *path = cache_path("seed", content);
    AUTO_FREE char *draft = text_format("%s.%d", path, getpid());
    struct stat status;

    if (!file_exists(path)) {
        AUTO_FREE char *output = run_tool(ARGV("xorriso", "-outdev", draft, "-volid", "cidata",
                                               "-joliet", "on", "-map", folder, "/"),
                                          folder, "cannot be packed", findings);

        if (!output)
            return NULL;
        rename(draft, path);
    }
    if (stat(path, &status) < 0) {
        findings_errno(findings, NULL, "cannot create %s", path);
        return NULL;
    }
    char *sha256 = digest(path, findings);

    if (sha256)
        image_set_add_file(images, sha256, path, (uint64_t)status.st_size);
    return sha256;
}

void cloud_image_add(struct image_set *images, const char *path, struct image_spec *spec,
                     struct findings *findings)
{
    struct stat status;

    if (stat(path, &status) < 0 || access(path, R_OK) < 0 || !S_ISREG(status.st_mode)) {
        finding_fix(findings_error(findings, FINDING_IMAGE_MISSING, NULL,
                                   "cannot read the image %s: %s", path,
                                   access(path, R_OK) < 0 ? strerror(errno) : "it is no file"),
                    "correct image in the description; it is a path on this machine");
        return;
    }
    struct image_memo known = {0};

    if (examine(path, &status, &known, findings) && (spec->seed = add_seed(images, findings))) {
        spec->disk = TAKE(known.sha256);
        spec->format = TAKE(known.format);
        image_set_add_file(images, spec->disk, path, (uint64_t)status.st_size);
    }
    record_clear(&image_memo_type, &known);
}
