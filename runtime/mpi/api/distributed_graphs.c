/* Graphs of which each rank knows only its own edges. */
#include "runtime/mpi/api/support/hints.h"
#include "runtime/mpi/api/support/topology.h"

static int *ranks_of_program(const int *ranks, int count)
{
    int *copy = copy_of(ranks, count);

    for (int i = 0; i < count; i++)
        copy[i] = rank_in(copy[i]);
    return copy;
}

static int check_edges(const struct comm *comm, int degree, const int ranks[], const int weights[])
{
    NOT_NEGATIVE(degree, ERROR_ARG);
    REQUIRE(!degree || (ranks && weights && weights != MPI_WEIGHTS_EMPTY), ERROR_ARG,
            "an array of ranks or weights is missing");
    for (int i = 0; i < degree; i++) {
        if (ranks[i] != MPI_PROC_NULL)
            TRY(check_rank(ranks[i], comm->local->size));
        if (weights != MPI_UNWEIGHTED)
            NOT_NEGATIVE(weights[i], ERROR_ARG);
    }
    return MPI_SUCCESS;
}

API(Dist_graph_create_adjacent, MPI_Comm comm, int indegree, const int sources[],
    const int *sourceweights, int outdegree, const int destinations[], const int *destweights,
    MPI_Info info, int reorder UNUSED, MPI_Comm *comm_dist_graph)
{
    ENTER_COMM(comm_find_intra);
    struct info *given;

    TRY(info_find_optional(info, &given));
    TRY(check_edges(self, indegree, sources, sourceweights));
    TRY(check_edges(self, outdegree, destinations, destweights));
    NEED(comm_dist_graph);

    struct comm *made = agree_copy(self);
    struct topology *graph = add_topology(made, TOPOLOGY_DISTRIBUTED_GRAPH, 0);

    graph->in_degree = indegree;
    graph->out_degree = outdegree;
    graph->sources = ranks_of_program(sources, indegree);
    graph->destinations = ranks_of_program(destinations, outdegree);
    graph->source_weights =
        sourceweights == MPI_UNWEIGHTED ? NULL : copy_of(sourceweights, indegree);
    graph->destination_weights =
        destweights == MPI_UNWEIGHTED ? NULL : copy_of(destweights, outdegree);
    comm_take_hints(made, given);
    ANSWER(comm_dist_graph, comm_handle(made));
}

/* An edge, as told to one of its ends. */
struct edge_end {
    int other, weight, outgoing;
};

struct edge_list {
    struct edge_end *ends;
    size_t count;
};

/* Delivers one list to each rank, frees them, and returns what this rank was told. */
static struct edge_list exchange_edges(struct comm *comm, struct edge_list *lists)
{
    size_t size = (size_t)comm->local->size, total = 0;
    AUTO_FREE size_t *counts = allocate(2 * size * sizeof *counts);
    AUTO_FREE struct span *spans = allocate(2 * size * sizeof *spans);
    struct datatype *bytes = &predefined_types[TYPE_BYTE];

    for (size_t i = 0; i < size; i++)
        counts[i] = lists[i].count;
    agree_exchange(comm, &(struct blocks){(char *)counts, sizeof *counts, bytes, NULL},
                   &(struct blocks){(char *)(counts + size), sizeof *counts, bytes, NULL});
    for (size_t i = 0; i < size; i++)
        total += counts[size + i];

    struct edge_list told = {allocate(total * sizeof *told.ends), 0};

    for (size_t i = 0; i < size; told.count += counts[size + i++]) {
        spans[i] = span_of_bytes(lists[i].ends, counts[i] * sizeof *told.ends);
        spans[size + i] =
            span_of_bytes(told.ends + told.count, counts[size + i] * sizeof *told.ends);
    }
    agree_exchange(comm, &(struct blocks){.spans = spans}, &(struct blocks){.spans = spans + size});
    for (size_t i = 0; i < size; i++)
        free(lists[i].ends);
    return told;
}

static int take_edges(const struct edge_list *list, bool outgoing, int **ranks, int **weights)
{
    int degree = 0;

    *ranks = copy_of(NULL, (int)list->count);
    if (weights)
        *weights = copy_of(NULL, (int)list->count);
    for (size_t i = 0; i < list->count; i++) {
        if (list->ends[i].outgoing != outgoing)
            continue;
        if (weights)
            (*weights)[degree] = list->ends[i].weight;
        (*ranks)[degree++] = list->ends[i].other;
    }
    return degree;
}

API(Dist_graph_create, MPI_Comm comm, int n, const int sources[], const int degrees[],
    const int destinations[], const int *weights, MPI_Info info, int reorder UNUSED,
    MPI_Comm *comm_dist_graph)
{
    ENTER_COMM(comm_find_intra);
    AUTO_FREE struct edge_list *lists = xcalloc((size_t)self->local->size, sizeof *lists);
    bool weighted = weights != MPI_UNWEIGHTED;
    int edge_count = 0;
    struct info *given;

    TRY(info_find_optional(info, &given));
    NEED(comm_dist_graph);
    NOT_NEGATIVE(n, ERROR_ARG);
    REQUIRE(!n || (sources && degrees), ERROR_ARG, "sources or degrees is NULL");
    for (int i = 0; i < n; edge_count += degrees[i++]) {
        TRY(check_rank(sources[i], self->local->size));
        NOT_NEGATIVE(degrees[i], ERROR_ARG);
    }
    TRY(check_edges(self, edge_count, destinations, weights));
    for (int i = 0, edge = 0; i < n; i++) {
        for (int end = edge + degrees[i]; edge < end; edge++) {
            int from = sources[i], to = destinations[edge], weight = weighted ? weights[edge] : 0;

            *APPEND(lists[from].ends, lists[from].count) =
                (struct edge_end){rank_in(to), weight, true};
            if (to != MPI_PROC_NULL)
                *APPEND(lists[to].ends, lists[to].count) = (struct edge_end){from, weight, false};
        }
    }

    struct edge_list told = exchange_edges(self, lists);
    struct comm *made = agree_copy(self);
    struct topology *graph = add_topology(made, TOPOLOGY_DISTRIBUTED_GRAPH, 0);

    graph->in_degree =
        take_edges(&told, false, &graph->sources, weighted ? &graph->source_weights : NULL);
    graph->out_degree = take_edges(&told, true, &graph->destinations,
                                   weighted ? &graph->destination_weights : NULL);
    free(told.ends);
    comm_take_hints(made, given);
    ANSWER(comm_dist_graph, comm_handle(made));
}

API(Dist_graph_neighbors_count, MPI_Comm comm, int *indegree, int *outdegree, int *weighted)
{
    ENTER_TOPOLOGY(TOPOLOGY_DISTRIBUTED_GRAPH, MPI_DIST_GRAPH);
    NEED(indegree);
    NEED(outdegree);
    *indegree = topology->in_degree;
    *outdegree = topology->out_degree;
    ANSWER(weighted, topology->source_weights != NULL);
}

API(Dist_graph_neighbors, MPI_Comm comm, int maxindegree, int sources[], int *sourceweights,
    int maxoutdegree, int destinations[], int *destweights)
{
    ENTER_TOPOLOGY(TOPOLOGY_DISTRIBUTED_GRAPH, MPI_DIST_GRAPH);
    if (topology->source_weights && sourceweights != MPI_UNWEIGHTED)
        TRY(give(sourceweights, maxindegree, topology->source_weights, topology->in_degree));
    if (topology->destination_weights && destweights != MPI_UNWEIGHTED)
        TRY(give(destweights, maxoutdegree, topology->destination_weights, topology->out_degree));
    TRY(give(sources, maxindegree, topology->sources, topology->in_degree));
    return give(destinations, maxoutdegree, topology->destinations, topology->out_degree);
}
