#include "runtime/mpi/object/comm.h"

#include "runtime/mpi/object/info.h"

enum {
    CONTEXT_RANK_SHIFT = 40
};

struct comm comm_world = {.freed = true}, comm_self = {.freed = true};

static uint64_t context_count = 2; /* after those of the two predefined communicators */

/* The job's id is random, which keeps the contexts of different jobs apart. */
static uint64_t context_of(int rank, uint64_t count)
{
    return job.id + ((uint64_t)rank << CONTEXT_RANK_SHIFT | count * CONTEXT_COUNT);
}

static void predefine(struct comm *comm, uint64_t context, const char *name, struct group *group)
{
    *comm = (struct comm){
        .object = {.kind = KIND_COMM, .references = 1, .errhandler = &errors_unchosen},
        .context = context,
        .local = group,
        .remote = group,
    };
    object_set_name(&comm->object, name);
}

void comm_world_start(void)
{
    predefine(&comm_world, context_of(0, 0), "MPI_COMM_WORLD", group_of_job());
    predefine(&comm_self, context_of(0, 1), "MPI_COMM_SELF", group_new(&job.rank, 1));
}

uint64_t comm_new_context(void)
{
    return context_of(job.rank, context_count++);
}

/* Returns whether the group has processes of other jobs. */
static bool change_bonds(const struct group *group, int change)
{
    bool any = false;

    for (int i = 0; processes.count > job.size && i < group->size; i++) {
        struct stranger *stranger = process_stranger(group->members[i]);

        if (stranger) {
            stranger->bonds += (unsigned)change;
            any = true;
        }
    }
    return any;
}

static bool bind_members(const struct comm *comm, int change)
{
    bool local = change_bonds(comm->local, change);

    return (comm->inter && change_bonds(comm->remote, change)) || local;
}

struct comm *comm_new(const struct comm *parent, uint64_t context, struct group *local,
                      struct group *remote)
{
    struct comm *comm = allocate(sizeof *comm);

    *comm = (struct comm){
        .object = {.kind = KIND_COMM,
                   .id = registry_add(KIND_COMM, comm),
                   .references = 1,
                   .errhandler =
                       parent ? errhandler_keep(parent->object.errhandler) : &errors_unchosen},
        .context = context,
        .local = parent ? group_derived(local, parent->local) : local,
        .remote = remote ? remote : local,
        .inter = remote != NULL,
    };
    comm->has_strangers = bind_members(comm, 1);
    return comm;
}

static void topology_release(struct topology *topology)
{
    if (!topology || --topology->references > 0)
        return;
    free(topology->dims);
    free(topology->periods);
    free(topology->index);
    free(topology->edges);
    free(topology->sources);
    free(topology->destinations);
    free(topology->source_weights);
    free(topology->destination_weights);
    free(topology);
}

static void clear(struct comm *comm)
{
    if (comm->board)
        comm->destroy_board(comm->board);
    if (comm->hierarchy) {
        group_release(comm->hierarchy->node);
        group_release(comm->hierarchy->leaders);
        free(comm->hierarchy->leader_ranks);
        free(comm->hierarchy);
    }
    if (comm->inter)
        group_release(comm->remote);
    group_release(comm->local);
    topology_release(comm->topology);
    info_free(comm->hints);
    errhandler_release(comm->object.errhandler);
    free(comm->object.name);
    *comm = (struct comm){.freed = true};
}

void comm_destroy(struct comm *comm)
{
    if (comm->has_strangers)
        bind_members(comm, -1);
    registry_remove(KIND_COMM, comm->object.id);
    clear(comm);
    free(comm);
}

void comm_world_stop(void)
{
    clear(&comm_self);
    clear(&comm_world);
}

static struct hierarchy *hierarchy_of(const struct group *group)
{
    AUTO_FREE int *seen = xcalloc((size_t)processes.node_count, sizeof *seen);
    AUTO_FREE int *neighbours = allocate((size_t)group->size * sizeof(int));
    AUTO_FREE int *leaders = allocate((size_t)group->size * sizeof(int));
    struct hierarchy *hierarchy = allocate(sizeof *hierarchy);
    int neighbour_count = 0, leader_count = 0;

    *hierarchy = (struct hierarchy){.leader_ranks =
                                        allocate(((size_t)processes.node_count + 1) * sizeof(int)),
                                    .in_order = true};
    for (int i = 0; i < group->size; i++) {
        int node = process_node(group->members[i]);

        if (node == process_node(job.rank))
            neighbours[neighbour_count++] = group->members[i];
        if (!seen[node]) {
            hierarchy->leader_ranks[leader_count] = i;
            leaders[leader_count++] = group->members[i];
        } else if (node != process_node(group->members[i - 1])) {
            hierarchy->in_order = false;
        }
        if (++seen[node] > hierarchy->largest_node)
            hierarchy->largest_node = seen[node];
    }
    hierarchy->leader_ranks[leader_count] = group->size;
    hierarchy->node = group_new(neighbours, neighbour_count);
    hierarchy->leaders = group_new(leaders, leader_count);
    hierarchy->useful = leader_count > 1 && leader_count < group->size;
    return hierarchy;
}

const struct hierarchy *comm_hierarchy(struct comm *comm)
{
    if (!comm->hierarchy)
        comm->hierarchy = hierarchy_of(comm->local);
    return comm->hierarchy;
}
