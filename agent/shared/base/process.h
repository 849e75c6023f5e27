/* Child processes, always started from argument vectors. Safe in threaded programs. */
#pragma once

#include "agent/shared/base/deadline.h"
#include "agent/shared/base/memory.h"

#include <sys/types.h>

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* What a shell exits with when it cannot start a program. */
enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

/* The child's standard streams; -1 gives /dev/null. */
struct process_streams {
    int input, output, errors;
};

enum process_flags {
    PROCESS_OWN_GROUP = 1,   /* a terminal's Ctrl-C does not reach it */
    PROCESS_OWN_SESSION = 2, /* it outlives the terminal */
};

/* Searches PATH. The child has default signal handling, but for nohup's. Returns -1 with errno. */
pid_t process_start(const char *const *argv, struct process_streams streams, unsigned flags);

/* Returns the exit status, or 128 + the signal; or -1 at the deadline, leaving the child alone. */
int process_wait(pid_t pid, struct deadline deadline);
/* Sends SIGTERM, then SIGKILL after the grace, and reaps. Returns as process_wait does. */
int process_end(pid_t pid, double grace_seconds);

enum {
    PROCESS_CAPTURE_LIMIT = 16 << 20
};

struct process_result {
    int status; /* as process_wait; STATUS_NOT_FOUND if it could not start, as errors explains */
    bool timed_out;
    char *output, *errors; /* never NULL; each is cut once it has reached that limit */
};

#define AUTO_RESULT CLEANUP(process_result_clear)
void process_result_clear(struct process_result *result);

/* Runs a program to its end, or kills it at the deadline. `input` may be NULL. */
struct process_result process_run(const char *const *argv, const char *input,
                                  struct deadline deadline);

/* The path at which PATH has a program, or NULL. Caller frees. */
char *process_find(const char *name);

/* Keeps this process's code in memory, where its limit allows. A machine that runs out of memory
 * evicts code first, and a process that has to report on that would fall silent. */
void process_stay_resident(void);
