/* Work on whole backups that needs no host. */
#pragma once

#include "agent/command/backup/folder.h"
#include "agent/data/description/description.h"
#include "agent/shared/base/map.h"

/* Verifies the disks and images of the guests in a set, or of all for NULL, and perhaps the home.
 */
int backup_verify(const struct backup_folder *folder, unsigned number,
                  const struct backup_manifest *manifest, const struct map *guests, bool home,
                  struct findings *findings);

/* Deletes all but the latest `keep`, and then the images that no backup uses. Nothing goes before
 * the oldest that stays has been proven to stand alone. The last backup of a described guest stays,
 * and so do all after it. */
int backup_prune(struct backup_folder *folder, unsigned keep, const struct description *description,
                 struct findings *findings);

/* Merges those volumes of the latest backup that lie in too many files. The backup is whole without
 * this, and the next one tries again, so a failure is a warning. */
void backup_shorten_chains(const struct backup_folder *folder, const struct backup_manifest *latest,
                           struct findings *findings);
