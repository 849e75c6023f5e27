/* The processes that this one knows of.
 *
 * Between processes, one is named by its job and its rank there. Inside a process it has a number:
 * its place in a table that only grows. The ranks of this job come first, so their numbers are
 * their ranks. Any other number means nothing to another process, and must never be sent. */
#pragma once

#include "runtime/mpi/core/basics.h"

struct process_name {
    uint64_t job;
    int64_t rank;
};

/* The job that this process belongs to. */
struct job {
    uint64_t id;
    int rank, size; /* the rank is -1 until the library has started */
    int node_count;
    bool crowded; /* this node has more ranks than CPUs for them */
    char node_name[128];
};

struct processes {
    struct process {
        struct process_name name;
        int node; /* counts from 0; two jobs never share one, even on one machine */
    } *items;
    int count, node_count;
};

/* A process of another job. message/strangers.h says how the two meet and part. */
struct stranger {
    struct process_name name; /* first, as the key of a tree */
    int number;
    char *address;  /* of its transport; NULL until it is introduced */
    bool is_nearby; /* it is reached without leaving this machine */
    unsigned bonds; /* the communicators here that hold it */
    bool was_told_goodbye, said_goodbye, heard_goodbye;
    double last_goodbye; /* when either side said it */
};

INTERNAL struct job job;
INTERNAL struct processes processes;

/* Enters this job's ranks, given the node of each. */
void processes_start(const int *nodes);
void processes_stop(void);

/* The number of a process, or -1 for a rank that cannot be. A process of another job is added when
 * it is first named, on a node of its own. */
int process_number(struct process_name name);
/* NULL for a rank of this job. */
struct stranger *process_stranger(int process);
/* Puts a process of another job on the same node as the others that its job has there. */
void process_place(int process, int node_in_its_job);
/* An order on which all processes agree. Takes two of struct process_name. */
int process_name_compare(const void *left, const void *right);

static inline struct process_name process_name(int process)
{
    return processes.items[process].name;
}

static inline int process_node(int process)
{
    return processes.items[process].node;
}

static inline bool process_is_near(int process)
{
    return process_node(process) == process_node(job.rank);
}
