// Cartesian topologies.
#include "libmpi/bindings/topology.h"

namespace barempi::mpi {
namespace {

std::vector<int> coordinates_of(const Topology& grid, int rank) {
    std::vector<int> coordinates(grid.dims.size());
    for (size_t d = grid.dims.size(); d-- > 0; rank /= grid.dims[d]) {
        coordinates[d] = rank % grid.dims[d];
    }
    return coordinates;
}

/// MPI_PROC_NULL beyond an edge that does not wrap.
template <typename Coordinates> int rank_at(const Topology& grid, const Coordinates& coordinates) {
    int64_t rank = 0;
    for (size_t d = 0; d < grid.dims.size(); d++) {
        const int64_t size = grid.dims[d];
        const int64_t wrapped = (coordinates[d] % size + size) % size;
        if (wrapped != coordinates[d] && grid.periods[d] == 0) {
            return MPI_PROC_NULL;
        }
        rank = rank * size + wrapped;
    }
    return static_cast<int>(rank);
}

int shifted(const Topology& grid, int rank, size_t direction, int64_t distance) {
    const std::vector<int> own = coordinates_of(grid, rank);
    std::vector<int64_t> coordinates(own.begin(), own.end());
    coordinates[direction] += distance;
    return rank_at(grid, coordinates);
}

Topology with_neighbours(Topology grid, int rank) {
    for (size_t d = 0; d < grid.dims.size(); d++) {
        grid.sources.insert(grid.sources.end(),
                            {shifted(grid, rank, d, -1), shifted(grid, rank, d, 1)});
    }
    grid.destinations = grid.sources;
    return grid;
}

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

/// The most even way to write a number as a product of some factors, in descending order: the least
/// difference between the first and the last, and of such ways the one whose smallest factors are
/// largest.
class Factoring {
  public:
    Factoring(int number, size_t count) : count_(count) {
        for (int divisor = 1; divisor <= number / divisor; divisor++) {
            if (number % divisor == 0) {
                divisors_.insert(divisors_.end(), {divisor, number / divisor});
            }
        }
        std::ranges::sort(divisors_);
        divisors_.erase(std::ranges::unique(divisors_).begin(), divisors_.end());
        search(number);
    }

    std::vector<int> best;

  private:
    static std::vector<int> evenness(std::vector<int> factors) {
        factors.push_back(factors.back() - factors.front());
        return {factors.rbegin(), factors.rend()};
    }

    void search(int rest) { // NOLINT(misc-no-recursion): each level at least halves `rest`.
        if (rest == 1) {
            std::vector<int> found = tried_;
            found.resize(count_, 1);
            if (best.empty() || evenness(found) > evenness(best)) {
                best = found;
            }
            return;
        }
        for (int divisor : divisors_) {
            if (tried_.size() == count_ || divisor > (tried_.empty() ? rest : tried_.back())) {
                break;
            }
            const bool may_be_better = best.empty() || tried_.empty() ||
                                       tried_.front() - divisor <= best.front() - best.back();
            if (divisor > 1 && rest % divisor == 0 && may_be_better) {
                tried_.push_back(divisor);
                search(rest / divisor);
                tried_.pop_back();
            }
        }
    }

    size_t count_;
    std::vector<int> divisors_, tried_;
};

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Topo_test, (MPI_Comm comm, int* status)) {
    return guarded(__func__, comm, [&] {
        const auto& topology = communicator_of(comm).topology;
        REQUIRED(status) = topology ? topology->kind : MPI_UNDEFINED;
    });
}

BAREMPI_DEFINE(int, Dims_create, (int nnodes, int ndims, int* dims)) {
    return guarded(__func__, [&] {
        const std::span<int> lengths = ARRAY(dims, checked_dimensions(ndims));
        const size_t open = std::ranges::count(lengths, 0);
        int rest = nnodes;
        for (int length : lengths) {
            rest = length == 0 ? rest : length > 0 && rest % length == 0 ? rest / length : 0;
        }
        if (rest <= 0 || (open == 0 && rest != 1)) {
            fail(MPI_ERR_DIMS, "no grid with those dimensions has %d ranks", nnodes);
        }
        const Factoring factors(rest, std::max<size_t>(open, 1));
        for (size_t next = 0; int& length : lengths) {
            length = length == 0 ? factors.best[next++] : length;
        }
    });
}

BAREMPI_DEFINE(int, Cart_create,
               (MPI_Comm comm, int ndims, const int* dims, const int* periods, int /*reorder*/,
                MPI_Comm* comm_cart)) {
    return guarded(__func__, comm, [&] {
        Communicator& parent = intracommunicator_of(comm);
        MPI_Comm& out = REQUIRED(comm_cart);
        const auto grid = checked_grid(parent, ndims, dims, periods);
        out = split_with_topology(parent, parent.rank() < grid.second ? 0 : MPI_UNDEFINED,
                                  [&](int rank) { return with_neighbours(grid.first, rank); });
    });
}

BAREMPI_DEFINE(int, Cart_map,
               (MPI_Comm comm, int ndims, const int* dims, const int* periods, int* newrank)) {
    return guarded(__func__, comm, [&] {
        const Communicator& parent = intracommunicator_of(comm);
        const int size = checked_grid(parent, ndims, dims, periods).second;
        REQUIRED(newrank) = parent.rank() < size ? parent.rank() : MPI_UNDEFINED;
    });
}

BAREMPI_DEFINE(int, Cart_sub, (MPI_Comm comm, const int* remain_dims, MPI_Comm* newcomm)) {
    return guarded(__func__, comm, [&] {
        const Topology& grid = topology_of(comm, MPI_CART);
        Communicator& parent = communicator_of(comm);
        MPI_Comm& out = REQUIRED(newcomm);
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
    });
}

BAREMPI_DEFINE(int, Cartdim_get, (MPI_Comm comm, int* ndims)) {
    return guarded(__func__, comm, [&] {
        REQUIRED(ndims) = static_cast<int>(topology_of(comm, MPI_CART).dims.size());
    });
}

BAREMPI_DEFINE(int, Cart_get, (MPI_Comm comm, int maxdims, int* dims, int* periods, int* coords)) {
    return guarded(__func__, comm, [&] {
        const Topology& grid = topology_of(comm, MPI_CART);
        const int64_t count = std::min<int64_t>(maxdims, std::ssize(grid.dims));
        give_values(grid.dims, ARRAY(dims, count));
        give_values(grid.periods, ARRAY(periods, count));
        give_values(coordinates_of(grid, communicator_of(comm).rank()), ARRAY(coords, count));
    });
}

BAREMPI_DEFINE(int, Cart_rank, (MPI_Comm comm, const int* coords, int* rank)) {
    return guarded(__func__, comm, [&] {
        const Topology& grid = topology_of(comm, MPI_CART);
        const int found = rank_at(grid, ARRAY(coords, std::ssize(grid.dims)));
        if (found == MPI_PROC_NULL) {
            fail(MPI_ERR_ARG, "a coordinate is outside a dimension that is not periodic");
        }
        REQUIRED(rank) = found;
    });
}

BAREMPI_DEFINE(int, Cart_coords, (MPI_Comm comm, int rank, int maxdims, int* coords)) {
    return guarded(__func__, comm, [&] {
        const Topology& grid = topology_of(comm, MPI_CART);
        give_values(coordinates_of(grid, checked_rank(rank, communicator_of(comm).size())),
                    ARRAY(coords, std::min<int64_t>(maxdims, std::ssize(grid.dims))));
    });
}

BAREMPI_DEFINE(int, Cart_shift,
               (MPI_Comm comm, int direction, int disp, int* rank_source, int* rank_dest)) {
    return guarded(__func__, comm, [&] {
        const Topology& grid = topology_of(comm, MPI_CART);
        if (static_cast<size_t>(direction) >= grid.dims.size()) {
            fail(MPI_ERR_DIMS, "direction %d is not among the grid's %zu", direction,
                 grid.dims.size());
        }
        const int rank = communicator_of(comm).rank();
        REQUIRED(rank_source) = shifted(grid, rank, direction, -int64_t{disp});
        REQUIRED(rank_dest) = shifted(grid, rank, direction, disp);
    });
}
