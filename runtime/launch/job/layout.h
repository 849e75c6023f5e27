/* The nodes that a job uses, and its ranks' places on them. */
#pragma once

#include "runtime/launch/job/request.h"

struct layout_node {
    struct node node;
    uint32_t address; /* on the fabric; 0 if unknown */
    bool by_slurm;    /* reached with srun */
    unsigned ranks;
};

struct layout {
    struct layout_node *nodes; /* only those with ranks, in the order of their first */
    size_t node_count;
    unsigned *node_of_rank;
    size_t size;
    struct slot_list hosts; /* all that the job may use, also those that got no rank */
    unsigned pkey;
    struct marking marking;

    struct target target;
    struct slot_list default_hosts;
};

/* Also fills in the apps' numbers of ranks. Returns -1 after adding findings. */
int layout_make(struct layout *layout, struct request *request, struct findings *findings);
void layout_clear(struct layout *layout);
/* As stated; or else the hosts' slots, or the job's ranks if those are more. */
unsigned layout_universe_size(const struct layout *layout, const struct request *request);

static inline bool layout_node_is_local(const struct layout_node *node)
{
    return !node->node.destination && !node->node.cluster && !node->by_slurm;
}
