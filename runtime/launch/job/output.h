/* Where each rank's output goes, and what its lines start with. */
#pragma once

#include "agent/shared/finding/finding.h"

/* In a pattern, %r is the rank, %R the same with leading zeros, %h its node, %p that node's number,
 * and %g is 0. */
struct output_style {
    const char *label;    /* a pattern, or NULL */
    const char *files[2]; /* patterns for output and errors; NULL for the launcher's own stream */
    bool copies;          /* what goes to a file is shown too */
    bool has_times, merges;
};

struct rank_output {
    char *label;     /* NULL for none */
    size_t files[2]; /* 0 for none, or else 1 more than an index of the plan's files */
};

struct output_file {
    char *path;
    int fd; /* -1 if it is opened for each write */
};

struct output_plan {
    struct rank_output *ranks; /* none if the style has no pattern */
    size_t rank_count;
    struct output_file *files;
    size_t file_count;
    bool copies, has_times;
};

struct layout;

/* Creates the files, and their folders. Returns -1 after adding a finding. Clear it either way. */
int output_plan_make(struct output_plan *plan, const struct output_style *style,
                     const struct layout *layout, struct findings *findings);
void output_plan_clear(struct output_plan *plan);

/* The launcher's standard output or error, if the path leads to it as /dev/stdout does; else -1.
 * Opening the path anew would empty a batch job's log. */
int output_own_stream(const char *path);
/* Opens a file to write it from its start, unless it is such a stream. Returns -1 with errno. */
int output_open(const char *path);
