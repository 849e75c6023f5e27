/* What a command would change. Planning reads only its arguments and touches no machine. */
#pragma once

#include "agent/data/protocol/guest_config.h"
#include "agent/judgement/plan/site.h"
#include "agent/shared/base/map.h"

enum action {
    ACTION_MAKE_POOL,
    ACTION_ADOPT,
    ACTION_CREATE,
    ACTION_START,
    ACTION_STOP,
    ACTION_RESTART,
    ACTION_REBUILD,
    ACTION_RESTORE,
    ACTION_MEND,
    ACTION_RECONFIGURE,
    ACTION_UPDATE,
    ACTION_MOVE,
    ACTION_SUSPEND,
    ACTION_RESUME,
    ACTION_REMOVE,
    ACTION_TIDY,
    ACTION_MAKE_HOME,
    ACTION_SERVE_HOME,
    ACTION_MOVE_HOME,
    ACTION_RESTORE_HOME,
    ACTION_KEEP_HOME,
    ACTION_REMOVE_HOME,
    ACTION_DRAIN,
    ACTION_UNDRAIN,
    ACTION_COUNT
};

extern const char *const action_names[ACTION_COUNT];

/* What `move`, `drain` and `resume` ask for. They plan as `up` does, but leave guests that are off
 * alone, and refuse to carry out edits of the description. */
struct relocation {
    bool only_places;
    const struct map *guests; /* these, and the home, move to `to` */
    bool home;
    const char *to;
    const char *drain; /* a host to empty */
    bool resumes;
    bool offline, force;
};

struct change {
    enum action action;
    size_t host;
    const char *guest;   /* NULL for a change to the host itself */
    char *detail;        /* may be NULL */
    bool interrupts;     /* a running guest's work */
    bool deletes;        /* a disk */
    struct strings jobs; /* that it would interrupt, or why there may be some */
};

struct host_plan {
    bool has_work;
    struct host_order order;
    struct strings send; /* the SHA-256 of each file that it lacks */
    const char *adapter; /* of the first rail; only plan_up knows it */
    /* Its guests that get a new place: those that keep the old one until then, and the others. */
    struct strings leaving, displaced;
};

struct planned_guest {
    const struct guest_description *described;
    const struct guest_record *record; /* NULL for a new one */
    size_t from;                       /* the host that has the record */
    const char *wanted_host;           /* for one that is not placed; NULL for any */
    bool relocates;                    /* it has a record, and gets other VFs and cores */
    bool keeps_memory;                 /* and does not boot for that */
    bool placed;
    size_t host;
    struct guest_spec spec; /* owns its equipment, and borrows the rest */
};

struct move {
    const struct planned_guest *guest; /* NULL for the shared home */
    size_t from, to;
    bool stays_off;
    struct strings images; /* that only its former host can give */

    /* Filled as it is made. */
    bool is_made;
    double paused_seconds;
    uint64_t sent_bytes;
};

/* Borrows from the site, which must outlive it. */
struct plan {
    const struct site *site;
    struct host_plan *hosts; /* as the site's */
    struct change *changes;
    size_t change_count;
    bool needs_appliance; /* plan again once it is built */

    /* Only plan_up fills the rest. */
    struct planned_guest *guests; /* as the description's */
    struct cluster_spec settings;
    char *hosts_meanwhile; /* the settings' hosts, and those that the change is to empty */
    struct peer *peers;    /* as the guests */
    char digest[37];
    struct move *moves; /* the home's comes first. They are no part of the hosts' orders */
    size_t move_count;
    struct relocation relocation;
};

#define AUTO_PLAN CLEANUP(plan_clear)
void plan_clear(struct plan *plan);

struct up_options {
    bool adopt, remove_orphans, delete_home;
    bool restores_home; /* a backup's will take the place of one that is missing */
    struct relocation relocation;
    struct cluster_user user;         /* of a new cluster */
    char secret[65], home_secret[65]; /* fresh, for a cluster that needs one and has none */
};

/* A plan may be carried out only if its function added no error. */
void plan_up(const struct site *site, const struct up_options *options, struct plan *plan,
             struct findings *findings);
void plan_down(const struct site *site, struct plan *plan, struct findings *findings);
/* Starts, stops, restarts or rebuilds guests, as recorded. `chosen` maps their names to their
 * places in the description. */
void plan_power(const struct site *site, enum action action, const struct map *chosen,
                struct plan *plan, struct findings *findings);
/* Saves all guests that run. With `force`, it ends the processes that cannot be paused. */
void plan_suspend(const struct site *site, bool force, struct plan *plan,
                  struct findings *findings);
void plan_undrain(const struct site *site, const char *name, struct plan *plan,
                  struct findings *findings);
