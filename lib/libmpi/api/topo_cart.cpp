// Cartesian topologies.
#include "libmpi/api/topology.h"

namespace barempi::mpi::api {
namespace {

int checked_dimensions(int ndims) {
    if (ndims < 0) {
        fail(MPI_ERR_DIMS, "ndims, %d, is negative", ndims);
    }
    return ndims;
}

/// Returns the grid, and how many ranks it has.
std::pair<Topology, int> checked_grid(const Communicator& parent, int ndims, const int* dims,
                                      const int* periods) {
    Topology grid{MPI_CART};
    int64_t size = 1;
    for (int length : ARRAY(dims, checked_dimensions(ndims))) {
        if (length <= 0) {
            fail(MPI_ERR_DIMS, "a dimension cannot have %d ranks", length);
        }
        size *= length;
        if (size > parent.size()) {
            fail(MPI_ERR_ARG, "the grid has more than the communicator's %d ranks", parent.size());
        }
        grid.dims.push_back(length);
    }
    for (int wraps : ARRAY(periods, ndims)) {
        grid.periods.push_back(wraps != 0 ? 1 : 0);
    }
    return {grid, size};
}

void MPI_Topo_test(MPI_Comm comm, int* status) {
    const auto& topology = communicator_of(comm).topology;
    REQUIRED(status) = topology ? topology->kind : MPI_UNDEFINED;
}

void MPI_Dims_create(int nnodes, int ndims, int* dims) {
    const std::span<int> lengths = ARRAY(dims, checked_dimensions(ndims));
    const size_t open = std::ranges::count(lengths, 0);
    int rest = nnodes;
    for (int length : lengths) {
        rest = length == 0 ? rest : length > 0 && rest % length == 0 ? rest / length : 0;
    }
    if (rest <= 0 || (open == 0 && rest != 1)) {
        fail(MPI_ERR_DIMS, "no grid with those dimensions has %d ranks", nnodes);
    }
    const std::vector<int> factors = balanced_factors(rest, std::max<size_t>(open, 1));
    for (size_t next = 0; int& length : lengths) {
        length = length == 0 ? factors[next++] : length;
    }
}

void MPI_Cart_create(MPI_Comm comm, int ndims, const int* dims, const int* periods, int /*reorder*/,
                     MPI_Comm* comm_cart) {
    Communicator& parent = intracommunicator_of(comm);
    MPI_Comm& out = REQUIRED(comm_cart) = MPI_COMM_NULL;
    const auto grid = checked_grid(parent, ndims, dims, periods);
    out = split_with_topology(parent, parent.rank() < grid.second ? 0 : MPI_UNDEFINED,
                              [&](int rank) { return with_neighbours(grid.first, rank); });
}

void MPI_Cart_map(MPI_Comm comm, int ndims, const int* dims, const int* periods, int* newrank) {
    const Communicator& parent = intracommunicator_of(comm);
    const int size = checked_grid(parent, ndims, dims, periods).second;
    REQUIRED(newrank) = parent.rank() < size ? parent.rank() : MPI_UNDEFINED;
}

void MPI_Cart_sub(MPI_Comm comm, const int* remain_dims, MPI_Comm* newcomm) {
    const Topology& grid = topology_of(comm, MPI_CART);
    Communicator& parent = communicator_of(comm);
    MPI_Comm& out = REQUIRED(newcomm) = MPI_COMM_NULL;
    std::vector<int> corner = coordinates_of(grid, parent.rank());
    Topology part{MPI_CART};
    for (size_t d = 0; int remains : ARRAY(remain_dims, std::ssize(corner))) {
        if (remains != 0) {
            part.dims.push_back(grid.dims[d]);
            part.periods.push_back(grid.periods[d]);
            corner[d] = 0;
        }
        d++;
    }
    out = split_with_topology(parent, rank_at(grid, corner),
                              [&](int rank) { return with_neighbours(part, rank); });
}

void MPI_Cartdim_get(MPI_Comm comm, int* ndims) {
    REQUIRED(ndims) = static_cast<int>(topology_of(comm, MPI_CART).dims.size());
}

void MPI_Cart_get(MPI_Comm comm, int maxdims, int* dims, int* periods, int* coords) {
    const Topology& grid = topology_of(comm, MPI_CART);
    const int64_t count = std::min<int64_t>(maxdims, std::ssize(grid.dims));
    give_values(grid.dims, ARRAY(dims, count));
    give_values(grid.periods, ARRAY(periods, count));
    give_values(coordinates_of(grid, communicator_of(comm).rank()), ARRAY(coords, count));
}

void MPI_Cart_rank(MPI_Comm comm, const int* coords, int* rank) {
    const Topology& grid = topology_of(comm, MPI_CART);
    const int found = rank_at(grid, ARRAY(coords, std::ssize(grid.dims)));
    if (found == MPI_PROC_NULL) {
        fail(MPI_ERR_ARG, "a coordinate is outside a dimension that is not periodic");
    }
    REQUIRED(rank) = found;
}

void MPI_Cart_coords(MPI_Comm comm, int rank, int maxdims, int* coords) {
    const Topology& grid = topology_of(comm, MPI_CART);
    give_values(coordinates_of(grid, checked_rank(rank, communicator_of(comm).size())),
                ARRAY(coords, std::min<int64_t>(maxdims, std::ssize(grid.dims))));
}

void MPI_Cart_shift(MPI_Comm comm, int direction, int disp, int* rank_source, int* rank_dest) {
    const Topology& grid = topology_of(comm, MPI_CART);
    if (static_cast<size_t>(direction) >= grid.dims.size()) {
        fail(MPI_ERR_DIMS, "direction %d is not among the grid's %zu", direction, grid.dims.size());
    }
    const int rank = communicator_of(comm).rank();
    REQUIRED(rank_source) = shifted(grid, rank, direction, -int64_t{disp});
    REQUIRED(rank_dest) = shifted(grid, rank, direction, disp);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/topo_cart.inc"
