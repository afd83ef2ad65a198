// The process topology of a communicator, and the arithmetic of Cartesian grids.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace barempi::mpi {

struct Topology {
    int kind;
    /// This rank's neighbours, in the order of a neighbourhood collective's blocks.
    std::vector<int> sources{}, destinations{};

    std::vector<int> dims{}, periods{};                       // MPI_CART
    std::vector<int> index{}, edges{};                        // MPI_GRAPH
    std::vector<int> source_weights{}, destination_weights{}; // MPI_DIST_GRAPH
    bool is_weighted = false;
};

std::vector<int> coordinates_of(const Topology& grid, int rank);
/// These two give MPI_PROC_NULL beyond an edge that does not wrap.
int rank_at(const Topology& grid, std::span<const int> coordinates);
int shifted(const Topology& grid, int rank, size_t direction, int64_t distance);
/// Fills in the neighbours of that rank.
Topology with_neighbours(Topology grid, int rank);

/// For MPI_Dims_create: gives `count` factors of the number, as even as can be, in descending
/// order.
std::vector<int> balanced_factors(int number, size_t count);

} // namespace barempi::mpi
