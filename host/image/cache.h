/* Built things, kept by a hash of what they were made from. An entry is a folder that appears
 * whole or not at all, and never changes. Safe among threads and processes.
 *
 * The cache is $VFLOOM_CACHE if that is set. Otherwise it is /var/cache/vfloom, and beside it
 * ~/.cache/vfloom for users who cannot write there. */
#pragma once

#include "agent/shared/finding/finding.h"
#include "host/image/digest.h"

struct cache_item {
    const char *kind;
    struct digest_text key;
    /* NULL, unless only root can build it: then the command that does. */
    const char *root_command;
    /* How many entries of the kind outlive their last use; 0 for the usual few. */
    unsigned kept;
    /* Build it even if it is there. Only a build that succeeds replaces the kind's entries. */
    bool renews;
    /* Fills the empty `entry`. `scratch` is a private folder on the same file system. Returns -1
     * after adding a finding. */
    int (*build)(const char *entry, const char *scratch, void *context, struct findings *findings);
    void *context;
};

/* The entry's absolute path, after building it if need be; or NULL with a finding. Building also
 * removes the least recently used entries of the kind. Caller frees. */
char *cache_ensure(const struct cache_item *item, struct findings *findings);

/* The path of an entry that is already built, or NULL. Caller frees. */
char *cache_find(const struct cache_item *item);

/* Removes every entry of a kind from the folder that this user builds in. */
int cache_forget(const char *kind, struct findings *findings);

/* Stores the SHA-256 of one of an entry's files beside it, while building. */
int cache_record_digest(const char *entry, const char *name, struct findings *findings);
/* What was stored, or NULL with errno. Caller frees. */
char *cache_recorded_digest(const char *entry, const char *name);
