/* The hardware that a rank runs on, and splitting a communicator by it. */
#include "runtime/mpi/startup/hardware.h"
#include "runtime/mpi/api/support/handles.h"
#include "runtime/mpi/api/support/hints.h"
#include "runtime/mpi/collective/new_comm.h"
#include "runtime/mpi/startup/node.h"

static const char resource_key[] = "mpi_hw_resource_type";

API(Get_hw_resource_info, MPI_Info *hw_info)
{
    ENTER();
    NEED(hw_info);

    struct info *info = info_copy(NULL);
    int indexes[RESOURCE_KINDS];

    resources_find(indexes);
    for (int kind = 0; kind < RESOURCE_KINDS; kind++) {
        if (indexes[kind] != RESOURCE_ABSENT)
            info_set(info, resource_name(kind), indexes[kind] >= 0 ? "true" : "false");
    }
    ANSWER(hw_info, info_publish(info));
}

/* Collective. Ranks of different jobs can share a machine, but never a node's number. */
static int machine_color(struct comm *comm)
{
    return comm->has_strangers ? agree_color(comm, node_machine()) : process_node(job.rank);
}

/* Collective. For the ranks that are confined to one resource; negative for the others. */
static int resource_color(struct comm *comm, int machine, int index)
{
    int color = agree_color(comm, (uint64_t)machine << 32 | (uint32_t)index);

    return index < 0 ? -1 : color;
}

static int guided_color(struct comm *comm, const char *resource)
{
    int kind = resource ? resource_kind_named(resource) : -1, indexes[RESOURCE_KINDS] = {0};

    if (kind > 0)
        resources_find(indexes);
    return resource_color(comm, machine_color(comm), kind < 0 ? -1 : indexes[kind]);
}

/* By the largest kind of resource that divides the ranks, which is named in the hints. */
static int unguided_color(struct comm *comm, struct info *hints)
{
    int machine = machine_color(comm), indexes[RESOURCE_KINDS];

    resources_find(indexes);
    for (int kind = 0; kind < RESOURCE_KINDS; kind++) {
        int color = resource_color(comm, machine, indexes[kind]);
        AUTO_FREE int *colors = agree_allgather(comm, &color, sizeof color);
        int count = comm->local->size + (comm->inter ? comm->remote->size : 0);

        while (count > 0 && colors[count - 1] == color)
            count--;
        if (count == 0)
            continue;
        if (hints && color >= 0)
            info_set(hints, resource_key, resource_name(kind));
        return color;
    }
    return -1;
}

static int color_of(struct comm *comm, int split_type, struct info *hints)
{
    const char *set = info_get(hints, "mpi_pset_name");

    if (split_type == MPI_COMM_TYPE_SHARED)
        return machine_color(comm);
    if (split_type == MPI_COMM_TYPE_HW_UNGUIDED)
        return unguided_color(comm, hints);
    if (split_type != MPI_COMM_TYPE_RESOURCE_GUIDED || !set)
        return guided_color(comm, info_get(hints, resource_key));

    bool is_world = !strcasecmp(set, "mpi://WORLD");
    int color = is_world ? agree_color(comm, job.id) : comm->local->rank;

    return comm->local->session && (is_world || !strcasecmp(set, "mpi://SELF")) ? color : -1;
}

/* A rank that passes MPI_UNDEFINED cannot know what the others have to agree on. So they first
 * leave it out, unless each can tell its color by itself. */
API(Comm_split_type, MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm)
{
    ENTER_COMM(comm_find);
    bool is_plain = split_type == MPI_COMM_TYPE_SHARED && !self->has_strangers;
    struct info *given;

    NEED(newcomm);
    TRY(info_find_optional(info, &given));

    struct comm *willing = agree_split(self,
                                       split_type == MPI_UNDEFINED ? -1
                                       : is_plain                  ? machine_color(self)
                                                                   : 0,
                                       key);
    struct comm *made = willing;

    if (willing && !is_plain) {
        made = agree_split(willing, color_of(willing, split_type, given), 0);
        comm_free(willing);
    }
    if (made)
        comm_take_hints(made, given);
    ANSWER(newcomm, comm_handle(made));
}
