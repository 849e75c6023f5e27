#include "agent/command/backup/upkeep.h"

#include "agent/command/backup/images.h"
#include "agent/command/backup/volume.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/progress.h"

#include <unistd.h>

enum {
    /* QEMU opens every file under a volume, so their number must not grow without end. */
    LONGEST_CHAIN = 32
};

int backup_verify(const struct backup_folder *folder, unsigned number,
                  const struct backup_manifest *manifest, const struct map *guests, bool home,
                  struct findings *findings)
{
    AUTO_STRINGS struct strings images = {0};
    int result = 0;

    for (size_t i = 0; i < manifest->guest_count; i++) {
        const struct backup_guest *guest = &manifest->guests[i];

        if (guests && !map_find(guests, guest->spec.name))
            continue;
        backup_list_images(&guest->spec.image, &images);
        result |= volume_verify(folder, number, &guest->spec, &guest->disk, findings);
    }
    for (size_t i = 0; i < images.count; i++) {
        AUTO_FREE char *path = backup_image_path(folder, images.items[i]);

        if (backup_image_is_whole(folder, images.items[i]))
            continue;
        finding_fix(findings_error(findings, FINDING_BACKUP_DAMAGED, path,
                                   "this image is missing, or its SHA-256 is not its name"),
                    "copy it from " HOST_STATE_FOLDER "/images on a host that still has it");
        result = -1;
    }
    if (home && manifest->home.checksum)
        result |= volume_verify(folder, number, NULL, &manifest->home, findings);
    progress_clear();
    return result;
}

typedef int volume_action(const struct backup_folder *folder, unsigned number,
                          const struct guest_spec *guest, const struct backup_volume *volume,
                          struct findings *findings);

/* Stops at the first that fails. */
static int on_all_volumes(const struct backup_folder *folder, unsigned number,
                          const struct backup_manifest *manifest, volume_action *act,
                          struct findings *findings)
{
    for (size_t i = 0; i < manifest->guest_count; i++) {
        const struct backup_guest *guest = &manifest->guests[i];

        if (act(folder, number, &guest->spec, &guest->disk, findings) < 0)
            return -1;
    }
    return manifest->home.checksum ? act(folder, number, NULL, &manifest->home, findings) : 0;
}

static int make_stand_alone(const struct backup_folder *folder, unsigned number,
                            const struct guest_spec *guest, const struct backup_volume *volume,
                            struct findings *findings)
{
    int depth = volume_depth(folder, number, guest, findings);

    if (depth < 0)
        return -1;
    return (depth > 1 ? volume_detach : volume_verify)(folder, number, guest, volume, findings);
}

static int shorten_chain(const struct backup_folder *folder, unsigned number,
                         const struct guest_spec *guest, const struct backup_volume *volume,
                         struct findings *findings)
{
    int depth = volume_depth(folder, number, guest, findings);

    if (depth < 0)
        return -1;
    return depth < LONGEST_CHAIN ? 0 : volume_detach(folder, number, guest, volume, findings);
}

void backup_shorten_chains(const struct backup_folder *folder, const struct backup_manifest *latest,
                           struct findings *findings)
{
    unsigned number = folder->numbers[folder->count - 1];
    AUTO_FINDINGS struct findings why = {0};

    if (folder->count < LONGEST_CHAIN ||
        on_all_volumes(folder, number, latest, shorten_chain, &why) == 0)
        return;
    for (size_t i = 0; i < why.count; i++)
        findings_add_copy(findings, why.items[i], NULL)->severity = SEVERITY_WARNING;
    finding_fix(
        findings_note(findings, FINDING_BACKUP_FAILED, folder->path,
                      "backup %u was taken, but the earlier ones could not be merged into it",
                      number),
        "see that there is room for a second copy; the next backup tries again");
}

/* A backup that cannot be read may use any of them. */
static void remove_unused_images(const struct backup_folder *folder)
{
    AUTO_FREE char *store = backup_image_path(folder, "");
    AUTO_STRINGS struct strings used = {0}, stored = {0};

    for (size_t i = 0; i < folder->count; i++) {
        AUTO_RECORD(backup_manifest) manifest = {0};
        AUTO_FINDINGS struct findings unwanted = {0};

        if (backup_folder_load(folder, folder->numbers[i], &manifest, &unwanted) < 0)
            return;
        for (size_t j = 0; j < manifest.guest_count; j++)
            backup_list_images(&manifest.guests[j].spec.image, &used);
    }
    folder_list(store, &stored);
    for (size_t i = 0; i < stored.count; i++) {
        AUTO_FREE char *path = backup_image_path(folder, stored.items[i]);

        if (!strings_contain(&used, stored.items[i]))
            unlink(path);
    }
}

/* The newest goes first and by way of the draft, so that what is left at any time is whole. */
static int remove_oldest(struct backup_folder *folder, size_t count, struct findings *findings)
{
    AUTO_FREE char *draft = backup_path(folder, BACKUP_DRAFT, NULL);

    for (size_t i = count; i-- > 0;) {
        AUTO_FREE char *path = backup_path(folder, folder->numbers[i], NULL);

        if (folder_remove(draft) < 0 || rename(path, draft) < 0 || folder_remove(draft) < 0)
            return findings_errno(findings, NULL, "cannot delete %s", path);
        progress_step("deleted backup %u", folder->numbers[i]);
        memmove(&folder->numbers[i], &folder->numbers[i + 1],
                (--folder->count - i) * sizeof *folder->numbers);
    }
    return 0;
}

/* A guest whose disk is lost is missing from the later backups, which is when the earlier ones are
 * needed. Returns how many of the oldest may go. */
static size_t spare_last_copies(const struct backup_folder *folder, size_t surplus,
                                const struct description *description, struct findings *findings)
{
    AUTO_FREE bool *is_kept = xcalloc(description->guest_count, sizeof *is_kept);
    size_t sought = description->guest_count, allowed = surplus;

    for (size_t i = folder->count; sought && i-- > 0;) {
        AUTO_RECORD(backup_manifest) manifest = {0};
        AUTO_FINDINGS struct findings unwanted = {0};

        if (backup_folder_load(folder, folder->numbers[i], &manifest, &unwanted) < 0)
            continue;
        for (size_t j = 0; j < description->guest_count; j++) {
            const char *name = description->guests[j].name;

            if (is_kept[j] || !backup_find_guest(&manifest, name))
                continue;
            is_kept[j] = true;
            sought--;
            if (i >= surplus)
                continue;
            allowed = i;
            finding_fix(findings_warning(findings, FINDING_BACKUP_PARTIAL, name,
                                         "backup %u is the last that holds it, so that one and all "
                                         "after it are kept",
                                         folder->numbers[i]),
                        "restore the guest with --number %u, or take it out of the description",
                        folder->numbers[i]);
        }
    }
    return allowed;
}

int backup_prune(struct backup_folder *folder, unsigned keep, const struct description *description,
                 struct findings *findings)
{
    size_t surplus = folder->count > keep
                         ? spare_last_copies(folder, folder->count - keep, description, findings)
                         : 0;
    unsigned number = folder->numbers[surplus];
    AUTO_RECORD(backup_manifest) oldest = {0};

    if (surplus && (backup_folder_load(folder, number, &oldest, findings) < 0 ||
                    on_all_volumes(folder, number, &oldest, make_stand_alone, findings) < 0)) {
        finding_fix(findings_note(findings, FINDING_BACKUP_FAILED, folder->path,
                                  "the new backup was taken, but none was deleted, since backup %u "
                                  "could not be made to stand alone",
                                  number),
                    "make room for a second copy; or, if that one is damaged, --keep fewer");
        return -1;
    }
    if (remove_oldest(folder, surplus, findings) < 0)
        return -1;
    remove_unused_images(folder);
    return 0;
}
