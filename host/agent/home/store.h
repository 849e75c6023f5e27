/* The shared homes that this host keeps. Each has a record, which is written before its file
 * system is made and removed after it, and a server in a transient systemd unit. */
#pragma once

#include "agent/data/cluster/inventory.h"

enum {
    HOME_NEEDS_PERSON =
        3 /* the server's exit status, after which systemd does not start it again */
};

/* Returns false if the cluster has none. Clear the record either way. */
bool home_load(const char *cluster, struct home_record *home);
/* Fills the inventory's homes and home_lacks. */
void homes_gather(struct inventory *inventory);
bool homes_use_adapter(const char *adapter);

/* Writes the record. Stops a server that could not take the new settings on. */
int home_save(const struct home_spec *spec, struct findings *findings);
/* Returns when the recorded home is served. The adapter must be up. */
int home_serve(const char *cluster, struct findings *findings);
/* Until it is next served. */
int home_stop_server(const char *cluster, struct findings *findings);
/* Stops serving it, and keeps its files. */
int home_turn_off(const char *cluster, struct findings *findings);
/* The same, and marks it as a copy that may be deleted once the other host has its own. Refuses
 * while there is a former one. */
int home_leave(const char *cluster, const char *to, struct findings *findings);
/* Takes the file that has arrived, as a home that is not served yet. */
int home_arrive(const struct home_spec *spec, struct findings *findings);
/* Gives a home that is not served another file, and keeps the former one. */
int home_swap(const char *cluster, const char *arrival, struct findings *findings);
/* Undoes that, with a note, unless the new file has been served since. */
void home_swap_back(const char *cluster, struct findings *findings);
/* With its files. */
int home_remove(const char *cluster, struct findings *findings);

struct home_status {
    bool checking;            /* the file system */
    struct findings findings; /* why the server has given up */
};
DECLARE_RECORD(home_status);

/* The caller frees each of these. */
char *home_unit_name(const char *cluster);
/* The server keeps this file locked while it serves. Until then, it holds a home_status. */
char *home_status_path(const char *cluster);
/* This file exists until the server has found that nothing else has the home's address. */
char *home_unproven_path(const char *cluster);
/* What a restore has replaced. The server deletes it before it lets any guest in, so while this
 * file exists, putting it back loses nothing that a user wrote. */
char *home_former_path(const char *cluster);
