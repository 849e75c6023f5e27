/* The standard programs that make and check a backup's files. */
#pragma once

#include "agent/shared/finding/finding.h"

#include <stdint.h>

/* What lies under a qcow2 file. Its path is relative to that file, so the folder can be moved. */
struct backing {
    char *path; /* NULL for nothing */
    const char *format;
};

int qcow2_create(const char *path, uint64_t bytes, struct backing backing,
                 struct findings *findings);
/* Takes into the file whatever it would lose by the new backing, and flushes it. A crash meanwhile
 * may spoil it, so this is only for drafts. */
int qcow2_rebase(const char *path, struct backing backing, struct findings *findings);
/* Fills an empty list with the files under it, from the top down, each as the one above names it.
 */
int qcow2_list_backings(const char *path, struct strings *names, struct findings *findings);

/* NULL if the file cannot be read. Caller frees. */
char *file_sha256(const char *path);
