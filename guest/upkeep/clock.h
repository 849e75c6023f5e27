/* Keeps a guest's clock with its host's. The clock drifts while the guest runs, and stands still
 * while it is paused or saved. */
#pragma once

#include <stdbool.h>
#include <time.h>

/* In seconds. */
struct clock_reading {
    double behind;     /* the host's time less the guest's */
    double doubt;      /* how far `behind` may be off, either way */
    double host_at_0;  /* the host's time less the guest's monotonic clock, which a pause raises */
    bool synchronised; /* by a time service in the guest */
};

/* Zero before the first reading. */
struct clock_history {
    double host_at_0;
    bool has_service;
};

struct clock_correction {
    double seconds; /* to add; 0 for none */
    bool at_once;   /* or else gradually */
};

struct clock_correction clock_decide(struct clock_history *history,
                                     const struct clock_reading *reading);

struct exact_clock {
    clockid_t id;
    double next_try, pause; /* by the monotonic clock */
};

/* Returns 0 if it cannot be read. That happens after a move to a host that lacks it, and the kernel
 * logs an error each time, so the tries grow rarer. */
double exact_clock_read(struct exact_clock *clock, double now);

_Noreturn void clock_keep(void);
