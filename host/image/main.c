/* vfloom image: builds and caches what guests and the lab boot from. */
#include "agent/data/protocol/built_images.h"
#include "agent/shared/base/text.h"
#include "agent/shared/finding/conclude.h"
#include "agent/shared/finding/json.h"
#include "agent/shared/finding/usage.h"
#include "host/image/cache.h"
#include "host/image/image.h"
#include "host/image/packages.h"
#include "host/image/step.h"
#include "host/image/tools.h"

#include <unistd.h>

#define PACKAGES_OPTION(variable)                                                                  \
    {.name = "packages",                                                                           \
     .value_name = "LIST",                                                                         \
     .help = "Debian 13 packages to add to the appliance, with commas between them",               \
     .list = &(variable)}

enum {
    EXIT_NOT_CACHED = 3
};

static void parse(const struct usage *usage, struct strings *packages, int argc, char **argv)
{
    options_parse(usage, argc, argv);

    AUTO_STRINGS struct strings lists = *packages;

    *packages = (struct strings){0};

    AUTO_FREE char *wrong = packages_parse(&lists, packages);

    if (wrong)
        usage_error(usage->command, "'%s' cannot be the name of a Debian package", wrong);
}

static void describe_file(struct built_file *file, const char *entry, const char *name,
                          struct findings *findings)
{
    AUTO_FREE char *path = text_format("%s/%s", entry, name);
    AUTO_FREE char *digest = cache_recorded_digest(entry, name);

    if (!digest || access(path, R_OK) < 0) {
        finding_fix(findings_error(findings, FINDING_IMAGE_MISSING, NULL,
                                   "the cache has lost %s or its digest", path),
                    "remove %s and run: sudo vfloom image build", entry);
        return;
    }
    *file = (struct built_file){TAKE(path), TAKE(digest)};
}

/* Builds what a guest boots from, and describes it in `result`. With no `packages`, not even an
 * empty list, that is only the tools disk. */
static void ensure_guest_files(const struct strings *packages, struct built_images *result,
                               struct findings *findings)
{
    if (tools_require("vfloom-guest", findings) < 0)
        return;

    AUTO_FREE char *appliance = packages ? image_ensure_appliance(packages, findings) : NULL;
    AUTO_FREE char *tools = findings_failed(findings) ? NULL : tools_ensure(findings);

    if (tools && appliance) {
        describe_file(&result->disk, appliance, IMAGE_DISK, findings);
        describe_file(&result->kernel, appliance, IMAGE_KERNEL, findings);
        describe_file(&result->initrd, appliance, IMAGE_INITRD, findings);
        /* A renamed interface would vanish under the guest agent, which starts beside udev. */
        result->cmdline = xstrdup(IMAGE_CMDLINE " net.ifnames=0");
    }
    if (tools)
        describe_file(&result->tools, tools, TOOLS_FILE, findings);
}

static void refresh_images(struct findings *findings)
{
    if (geteuid() == 0)
        image_refresh(findings);
    else
        finding_fix(findings_error(findings, FINDING_IMAGE_BUILD_FAILED, NULL,
                                   "only root can build images"),
                    "run: sudo vfloom image build --refresh");
}

static int build(int argc, char **argv)
{
    bool no_lab = false, refresh = false, as_json = false;
    AUTO_STRINGS struct strings packages = {0};
    const struct option_spec options[] = {
        PACKAGES_OPTION(packages),
        {.name = "no-lab", .help = "Leave out the image of the lab's hypervisors", .flag = &no_lab},
        {.name = "refresh", .help = "Build again from Debian's latest packages", .flag = &refresh},
        {.name = "json", .help = "Print the files and their digests as JSON", .flag = &as_json},
        {0},
    };
    const struct usage usage = {
        .command = "vfloom image build",
        .summary = "Build the images of guests and of the lab, unless they are cached",
        .example = "sudo vfloom image build",
        .options = options,
    };
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_RECORD(built_images) images = {0};

    parse(&usage, &packages, argc, argv);
    if (refresh)
        refresh_images(&findings);
    if (!no_lab && !findings_failed(&findings))
        free(image_ensure_hypervisor(&findings));
    if (!findings_failed(&findings))
        ensure_guest_files(&packages, &images, &findings);
    if (!as_json && !findings_failed(&findings))
        printf("disk    %s\nkernel  %s\ninitrd  %s\ntools   %s\n", images.disk.path,
               images.kernel.path, images.initrd.path, images.tools.path);
    AUTO_JSON json_t *result = record_to_json(&built_images_type, &images);

    return findings_conclude(&findings, as_json, result);
}

/* For `vfloom up`, which reads standard output and lets the user see standard error. */
static int ensure(int argc, char **argv)
{
    bool only_cached = false, only_tools = false;
    AUTO_STRINGS struct strings packages = {0};
    const struct option_spec options[] = {
        PACKAGES_OPTION(packages),
        {.name = "cached",
         .help = "Exit with status 3 rather than build the appliance",
         .flag = &only_cached},
        {.name = "tools-only",
         .help = "Leave out the appliance, as for cloud images",
         .flag = &only_tools},
        {0},
    };
    const struct usage usage = {
        .command = "vfloom image ensure",
        .summary = "Build what guests boot from if it is missing, and describe it as JSON",
        .example = "vfloom image ensure",
        .options = options,
    };
    AUTO_FINDINGS struct findings findings = {0};
    AUTO_RECORD(built_images) images = {0};

    parse(&usage, &packages, argc, argv);
    if (only_cached && !only_tools && !image_appliance_is_cached(&packages))
        return EXIT_NOT_CACHED;
    ensure_guest_files(only_tools ? NULL : &packages, &images, &findings);
    if (!findings_failed(&findings)) {
        AUTO_FREE char *text = record_to_text(&built_images_type, &images, JSON_INDENT(2));

        puts(text);
    }
    return findings_conclude(&findings, false, NULL);
}

int main(int argc, char **argv)
{
    static const struct subcommand subcommands[] = {
        {"build", "Build the images of guests and of the lab", build},
        {"ensure", NULL, ensure},
        {0},
    };

    step_prepare_process();
    findings_cover_usage(argv);
    return subcommand_run("vfloom image", "Build and cache what guests boot from", subcommands,
                          argc, argv);
}
