/* A folder of one cluster's backups. Each is a numbered subfolder, which is written as a draft and
 * gets its number only when it is whole. docs/backup.md shows the layout. */
#pragma once

#include "agent/data/backup/manifest.h"

enum {
    BACKUP_DRAFT = 0 /* stands for a number */
};

#define BACKUP_DESCRIPTION "cluster.yaml"

struct backup_folder {
    char *path; /* absolute */
    int lock;
    unsigned *numbers; /* rising */
    size_t count;
};

#define AUTO_BACKUP_FOLDER CLEANUP(backup_folder_close)
#define BACKUP_FOLDER_NONE {.lock = -1}
void backup_folder_close(struct backup_folder *folder);

/* For writing: makes the folder or proves that it is the cluster's, shuts everyone else out, and
 * begins an empty draft. */
int backup_folder_claim(struct backup_folder *folder, const char *path, const char *cluster,
                        struct findings *findings);
/* For reading. Sets a *number of 0 to that of the backup which the path names, or of the latest. */
int backup_folder_open(struct backup_folder *folder, const char *path, unsigned *number,
                       struct findings *findings);

/* Verifies the manifest and the description, and fills a zeroed manifest. Clear it either way. */
int backup_folder_load(const struct backup_folder *folder, unsigned number,
                       struct backup_manifest *manifest, struct findings *findings);

unsigned backup_folder_next_number(const struct backup_folder *folder);
/* Makes the draft the latest backup. */
int backup_folder_commit(struct backup_folder *folder, const struct backup_manifest *manifest,
                         const char *description, size_t description_size,
                         struct findings *findings);
int backup_folder_begin_draft(const struct backup_folder *folder, struct findings *findings);
void backup_folder_drop_draft(const struct backup_folder *folder);

/* The caller frees each of these. */
char *backup_path(const struct backup_folder *folder, unsigned number, const char *file);
char *backup_image_path(const struct backup_folder *folder, const char *sha256);
