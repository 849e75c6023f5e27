#include "host/image/image.h"

#include "agent/shared/base/file.h"
#include "agent/shared/base/parallel.h"
#include "agent/shared/base/text.h"
#include "host/image/cache.h"
#include "host/image/recipe.h"
#include "host/image/step.h"

#include <stdio.h>
#include <sys/stat.h>

/* Change it when the same recipes are to give other images. */
#define IMAGE_FORMAT "image 2"
/* Where the host agent keeps images, by their SHA-256. */
#define HOST_IMAGES "var/lib/vfloom/images"
/* The kind of cache entry of an appliance with added packages. */
#define EXTENDED "extended"

enum {
    /* Each group of a description's guests may have packages of its own. */
    EXTENDED_KEPT = 8,
    MEASURE_SECONDS = 300,
};

static const char *const image_files[] = {IMAGE_DISK, IMAGE_KERNEL, IMAGE_INITRD};

static int move_out_of_boot(const char *tree, const char *name, const char *entry,
                            struct findings *findings)
{
    AUTO_FREE char *from = text_format("%s/boot/%s", tree, name);
    AUTO_FREE char *to = text_format("%s/%s", entry, name);
    struct stat status;

    /* An initrd is made for root alone, and the cache is for every user. */
    if (stat(from, &status) < 0 || chmod(from, status.st_mode | 0444) < 0 || rename(from, to) < 0)
        return findings_errno(findings, NULL, "cannot move %s", from);
    return 0;
}

static int pack(const char *tree, const char *size, const char *entry, struct findings *findings)
{
    AUTO_FREE char *raw = text_format("%s.raw", tree);
    AUTO_FREE char *disk = text_format("%s/" IMAGE_DISK, entry);

    if (move_out_of_boot(tree, IMAGE_KERNEL, entry, findings) < 0 ||
        move_out_of_boot(tree, IMAGE_INITRD, entry, findings) < 0 ||
        step_run("making the file system",
                 ARGV("mke2fs", "-q", "-t", "ext4", "-b", "4096", "-d", tree, raw, size),
                 findings) < 0)
        return -1;
    return step_run("packing the disk",
                    ARGV("qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, disk), findings);
}

/* The image holds something of each of the recipes, and the last is its own. */
static int identify(struct cache_item *item, const char *const *recipes,
                    const struct strings *packages, struct findings *findings)
{
    struct digest digest = digest_start();

    digest_add_text(&digest, IMAGE_FORMAT);
    for (; *recipes; recipes++) {
        if (recipe_digest(*recipes, packages, &digest, findings) < 0)
            return -1;
        item->kind = *recipes;
    }
    if (packages && packages->count) {
        item->kind = EXTENDED;
        item->kept = EXTENDED_KEPT;
    }
    item->key = digest_finish(&digest);
    item->root_command = RECIPE_BUILD_COMMAND;
    return 0;
}

/* Whole GiB with a quarter to spare. No guest's disk can be smaller, and each grows at boot. */
static char *size_for(const char *tree)
{
    AUTO_RESULT struct process_result usage =
        process_run(ARGV("du", "-sxm", tree), NULL, deadline_in(MEASURE_SECONDS));
    unsigned long gib = strtoul(usage.output, NULL, 10) * 5 / 4 / 1024 + 1;

    return text_format("%luG", gib < 2 ? 2 : gib);
}

static int build_appliance(const char *entry, const char *scratch, void *packages,
                           struct findings *findings)
{
    AUTO_FREE char *tree = text_format("%s/tree", scratch);

    if (recipe_install("appliance", packages, tree, findings) < 0)
        return -1;

    AUTO_FREE char *size = size_for(tree);

    if (pack(tree, size, entry, findings) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(image_files); i++) {
        if (cache_record_digest(entry, image_files[i], findings) < 0)
            return -1;
    }
    return 0;
}

char *image_ensure_appliance(const struct strings *packages, struct findings *findings)
{
    struct cache_item item = {.build = build_appliance, .context = (void *)packages};
    AUTO_FREE char *list = strings_join(packages, ",");
    AUTO_FREE char *command = text_format(RECIPE_BUILD_COMMAND " --no-lab --packages %s", list);

    if (identify(&item, ARGV("appliance"), packages, findings) < 0)
        return NULL;
    if (packages->count)
        item.root_command = command;
    return cache_ensure(&item, findings);
}

bool image_appliance_is_cached(const struct strings *packages)
{
    AUTO_FINDINGS struct findings ignored = {0};
    struct cache_item item = {0};
    AUTO_FREE char *entry =
        identify(&item, ARGV("appliance"), packages, &ignored) < 0 ? NULL : cache_find(&item);

    return entry;
}

/* An upload that takes a second on a real network takes minutes under emulation. */
static int seed_appliance(const char *appliance, const char *tree, struct findings *findings)
{
    AUTO_FREE char *folder = text_format("%s/" HOST_IMAGES, tree);

    if (folder_make(folder, 0755) < 0)
        return findings_errno(findings, NULL, "cannot create %s", folder);
    for (size_t i = 0; i < COUNT_OF(image_files); i++) {
        AUTO_FREE char *digest = cache_recorded_digest(appliance, image_files[i]);
        AUTO_FREE char *from = text_format("%s/%s", appliance, image_files[i]);

        if (!digest)
            return findings_errno(findings, NULL, "cannot read the digest of %s", from);

        AUTO_FREE char *to = text_format("%s/%s", folder, digest);

        if (step_run("copying the appliance", ARGV("cp", "--reflink=auto", from, to), findings) < 0)
            return -1;
    }
    return 0;
}

struct hypervisor_parts {
    const char *tree;
    char *appliance;
    struct findings findings[2];
};

static void make_part(void *context, size_t index)
{
    struct hypervisor_parts *parts = context;

    if (index == 0)
        parts->appliance = image_ensure_appliance(&(struct strings){0}, &parts->findings[index]);
    else
        recipe_install("hypervisor", NULL, parts->tree, &parts->findings[index]);
}

static int build_hypervisor(const char *entry, const char *scratch, void *context,
                            struct findings *findings)
{
    AUTO_FREE char *tree = text_format("%s/tree", scratch);
    struct hypervisor_parts parts = {.tree = tree};

    (void)context;
    parallel_for(COUNT_OF(parts.findings), COUNT_OF(parts.findings), make_part, &parts);

    AUTO_FREE char *appliance = parts.appliance;
    bool failed = !appliance || findings_failed(&parts.findings[1]);

    for (size_t i = 0; i < COUNT_OF(parts.findings); i++)
        findings_move(findings, &parts.findings[i]);
    if (failed || seed_appliance(appliance, tree, findings) < 0 ||
        move_out_of_boot(tree, IMAGE_EMULATOR, entry, findings) < 0)
        return -1;
    return pack(tree, "64G", entry, findings);
}

char *image_ensure_hypervisor(struct findings *findings)
{
    struct cache_item item = {.build = build_hypervisor};

    if (identify(&item, ARGV("appliance", "hypervisor"), NULL, findings) < 0)
        return NULL;
    return cache_ensure(&item, findings);
}

int image_refresh(struct findings *findings)
{
    /* First, so that a machine without a mirror or mmdebstrap keeps the images that it has. */
    if (recipe_renew_base(findings) < 0 || cache_forget("hypervisor", findings) < 0 ||
        cache_forget("appliance", findings) < 0)
        return -1;
    return cache_forget(EXTENDED, findings);
}
