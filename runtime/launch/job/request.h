/* A job as the command line asks for it. */
#pragma once

#include "agent/command/target/target.h"
#include "runtime/launch/common/messages.h"
#include "runtime/launch/job/output.h"
#include "runtime/launch/job/placement.h"

/* By the name that the launcher was called by. */
enum dialect {
    DIALECT_RUN,     /* the only one that reads descriptions, so its -f means one */
    DIALECT_MPIEXEC, /* vfloom-mpiexec */
    DIALECT_PLAIN,   /* mpiexec: it and the rest use the cluster when they run in a guest */
    DIALECT_MPIRUN,  /* by default a rank for each core */
    DIALECT_RSH,     /* mpirun_rsh: hosts may come before the program */
};

enum reach {
    REACH_DEFAULT, /* srun in Slurm's allocation, and otherwise ssh */
    REACH_SSH,
    REACH_FORK, /* every node is this machine */
};

/* One of the programs between colons. */
struct app_request {
    unsigned ranks; /* 0 if not stated */
    struct strings argv;
    struct strings environment;
    const char *folder;
    struct slot_list hosts;
    size_t lender;             /* the app whose hosts it uses if it has none */
    struct slot_list hostfile; /* until host_choice_settle has made the hosts of it */
};

struct request {
    enum dialect dialect;
    struct app_request *apps;
    size_t app_count;
    struct strings environment;
    struct target_options target;
    struct placement_policy placement;
    struct binding_policy binding;
    bool states_mapping;          /* even the default one, which leaves no mark in those two */
    struct slot_list rank_hosts;  /* from a rankfile: one entry for each rank */
    struct slot_list added_hosts; /* to those that the first app would have */
    struct node_binding *node_bindings;
    size_t node_binding_count;
    enum reach reach;
    struct output_style output;
    bool limits_variables; /* of the launcher's own, pass only those that are listed */
    struct strings listed_variables, excluded_variables;
    unsigned input_rank, universe_size;
    const char *transport, *report, *search_path, *profile_path;
    double timeout; /* 0 for none */
    unsigned node_timeout;
    bool bundled, json, dry_run, no_input, input_to_all, no_backtrace, no_preflight;
    bool quiet, shows_placement, shows_exit_codes, allows_unfinalized, outlives_failures;
    bool profiles, asks_where;
    const struct spawn_order *order; /* NULL unless a rank asked for this job */
    struct strings kept;             /* texts that the rest points into */
};

/* Ends the process after --help or bad usage. The request borrows from the words. */
void request_parse(struct request *request, enum dialect dialect, char *const *words);
void request_clear(struct request *request);

const char *dialect_command(enum dialect dialect);
/* Takes the text, and returns it. It lasts as long as the request. */
char *request_keep(struct request *request, char *text);
void request_warn(const struct request *request, const char *format, ...) PRINTF(2);
