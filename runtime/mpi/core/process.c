#include "runtime/mpi/core/process.h"

#include <limits.h>
#include <search.h>

struct job job = {.rank = -1};
struct processes processes;

static void *strangers;     /* a tree of the processes of other jobs */
static void *foreign_nodes; /* a tree of struct process, with a node's number in place of a rank */

static int add(struct process_name name, int node)
{
    size_t count = (size_t)processes.count;

    *APPEND(processes.items, count) = (struct process){name, node};
    if (node >= processes.node_count)
        processes.node_count = node + 1;
    return processes.count++;
}

void processes_start(const int *nodes)
{
    for (int rank = 0; rank < job.size; rank++)
        add((struct process_name){job.id, rank}, nodes[rank]);
    job.node_count = processes.node_count;
}

static void free_stranger(void *stranger)
{
    free(((struct stranger *)stranger)->address);
    free(stranger);
}

void processes_stop(void)
{
    tdestroy(TAKE(strangers), free_stranger);
    tdestroy(TAKE(foreign_nodes), free);
    free(processes.items);
    processes = (struct processes){0};
}

int process_name_compare(const void *left, const void *right)
{
    const struct process_name *one = left, *other = right;

    if (one->job != other->job)
        return one->job < other->job ? -1 : 1;
    return (one->rank > other->rank) - (one->rank < other->rank);
}

int process_number(struct process_name name)
{
    if (name.rank < 0 || name.rank >= (name.job == job.id ? job.size : INT_MAX))
        return -1;
    if (name.job == job.id)
        return (int)name.rank;

    struct stranger **known = tfind(&name, &strangers, process_name_compare);

    if (known)
        return (*known)->number;

    struct stranger *stranger = allocate(sizeof *stranger);

    *stranger = (struct stranger){.name = name, .number = add(name, processes.node_count)};
    tsearch(stranger, &strangers, process_name_compare);
    return stranger->number;
}

struct stranger *process_stranger(int process)
{
    if (process < job.size)
        return NULL;
    return *(struct stranger **)tfind(&processes.items[process].name, &strangers,
                                      process_name_compare);
}

void process_place(int process, int node_in_its_job)
{
    struct process *placed = &processes.items[process], *node = allocate(sizeof *node);

    *node = (struct process){{placed->name.job, node_in_its_job}, placed->node};

    struct process *known = *(struct process **)tsearch(node, &foreign_nodes, process_name_compare);

    placed->node = known->node;
    if (known != node)
        free(node);
}
