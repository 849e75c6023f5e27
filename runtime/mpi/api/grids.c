/* Cartesian topologies. */
#include "agent/shared/base/text.h"
#include "runtime/mpi/api/support/topology.h"

static int stride_of(const struct topology *grid, int dimension)
{
    int stride = 1;

    while (++dimension < grid->count)
        stride *= grid->dims[dimension];
    return stride;
}

static int coordinate_of(const struct topology *grid, int rank, int dimension)
{
    return rank / stride_of(grid, dimension) % grid->dims[dimension];
}

static int shifted(const struct topology *grid, int rank, int dimension, long distance)
{
    long from = coordinate_of(grid, rank, dimension), to = from + distance,
         size = grid->dims[dimension];

    if (!grid->periods[dimension] && (to < 0 || to >= size))
        return RANK_NOBODY;
    return rank + (int)((to % size + size) % size - from) * stride_of(grid, dimension);
}

static MPI_Comm make_grid(struct comm *comm, int ndims, const int dims[], const int periods[])
{
    if (!comm)
        return MPI_COMM_NULL;

    struct topology *grid = add_topology(comm, TOPOLOGY_CARTESIAN, ndims);

    grid->dims = copy_of(dims, ndims);
    grid->periods = copy_of(periods, ndims);
    for (int i = 0; i < ndims; i++)
        grid->periods[i] = periods[i] != 0;
    grid->in_degree = grid->out_degree = 2 * ndims;
    grid->sources = copy_of(NULL, 2 * ndims);
    for (int i = 0; i < 2 * ndims; i++)
        grid->sources[i] = shifted(grid, comm->local->rank, i / 2, i % 2 ? 1 : -1);
    grid->destinations = copy_of(grid->sources, 2 * ndims);
    return comm_handle(comm);
}

static int measure_grid(const struct comm *comm, int ndims, const int dims[], const int periods[],
                        int *size)
{
    NOT_NEGATIVE(ndims, ERROR_DIMS);
    REQUIRE(!ndims || (dims && periods), ERROR_ARG, "dims or periods is NULL");
    *size = 1;
    for (int i = 0; i < ndims; *size *= dims[i++]) {
        NOT_NEGATIVE(dims[i], ERROR_DIMS);
        REQUIRE((long)*size * dims[i] <= comm->local->size, ERROR_ARG,
                "dims needs more than the %d ranks of comm", comm->local->size);
    }
    return MPI_SUCCESS;
}

API(Cart_create, MPI_Comm comm, int ndims, const int dims[], const int periods[],
    int reorder UNUSED, MPI_Comm *comm_cart)
{
    ENTER_COMM(comm_find_intra);
    int size;

    NEED(comm_cart);
    *comm_cart = MPI_COMM_NULL;
    TRY(measure_grid(self, ndims, dims, periods, &size));
    ANSWER(comm_cart, make_grid(first_ranks(self, size), ndims, dims, periods));
}

API(Cart_map, MPI_Comm comm, int ndims, const int dims[], const int periods[], int *newrank)
{
    ENTER_COMM(comm_find_intra);
    int size;

    TRY(measure_grid(self, ndims, dims, periods, &size));
    ANSWER(newrank, self->local->rank < size ? self->local->rank : MPI_UNDEFINED);
}

API(Cart_sub, MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm)
{
    ENTER_TOPOLOGY(TOPOLOGY_CARTESIAN, MPI_CART);
    AUTO_FREE int *dims = copy_of(NULL, topology->count);
    AUTO_FREE int *periods = copy_of(NULL, topology->count);
    int ndims = 0, color = 0;

    REQUIRE(remain_dims || !topology->count, ERROR_ARG, "remain_dims is NULL");
    for (int i = 0; i < topology->count; i++) {
        if (remain_dims[i]) {
            dims[ndims] = topology->dims[i];
            periods[ndims++] = topology->periods[i];
        } else {
            color = color * topology->dims[i] + coordinate_of(topology, self->local->rank, i);
        }
    }
    /* The standard gives each rank a grid without dimensions, and MPICH only rank 0. */
    if (!ndims && color && text_equal(ABI_NAME, "MPICH"))
        color = -1;
    ANSWER(newcomm, make_grid(agree_split(self, color, 0), ndims, dims, periods));
}

API(Cartdim_get, MPI_Comm comm, int *ndims)
{
    ENTER_TOPOLOGY(TOPOLOGY_CARTESIAN, MPI_CART);
    ANSWER(ndims, topology->count);
}

API(Cart_coords, MPI_Comm comm, int rank, int maxdims, int coords[])
{
    ENTER_TOPOLOGY(TOPOLOGY_CARTESIAN, MPI_CART);
    TRY(check_rank(rank, self->local->size));
    REQUIRE(maxdims >= topology->count && (coords || !topology->count), ERROR_ARG,
            "coords needs room for %d dimensions", topology->count);
    for (int i = 0; i < topology->count; i++)
        coords[i] = coordinate_of(topology, rank, i);
    return MPI_SUCCESS;
}

API(Cart_get, MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[])
{
    ENTER_TOPOLOGY(TOPOLOGY_CARTESIAN, MPI_CART);
    TRY(give(dims, maxdims, topology->dims, topology->count));
    TRY(give(periods, maxdims, topology->periods, topology->count));
    return PMPI_Cart_coords(comm, self->local->rank, maxdims, coords);
}

API(Cart_rank, MPI_Comm comm, const int coords[], int *rank)
{
    ENTER_TOPOLOGY(TOPOLOGY_CARTESIAN, MPI_CART);
    int found = 0;

    REQUIRE(coords || !topology->count, ERROR_ARG, "coords is NULL");
    for (int i = 0; i < topology->count; i++) {
        found = shifted(topology, found, i, coords[i]);
        REQUIRE(found != RANK_NOBODY, ERROR_ARG, "coords[%d] is %d, outside the grid", i,
                coords[i]);
    }
    ANSWER(rank, found);
}

API(Cart_shift, MPI_Comm comm, int direction, int disp, int *rank_source, int *rank_dest)
{
    ENTER_TOPOLOGY(TOPOLOGY_CARTESIAN, MPI_CART);
    REQUIRE(direction >= 0 && direction < topology->count, ERROR_ARG,
            "direction is %d, but the grid has %d dimensions", direction, topology->count);
    NEED(rank_source);
    *rank_source = rank_out(shifted(topology, self->local->rank, direction, -(long)disp));
    ANSWER(rank_dest, rank_out(shifted(topology, self->local->rank, direction, disp)));
}
