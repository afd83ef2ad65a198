// What the bindings of grids and graphs share. Ranks are never reordered.
#pragma once

#include "libmpi/api/arguments.h"
#include "libmpi/comm_create/comm_split.h"

namespace barempi::mpi::api {

inline const Topology& topology_of(MPI_Comm comm, int kind) {
    const Topology* topology = communicator_of(comm).topology.get();
    if (!topology || topology->kind != kind) {
        fail(MPI_ERR_TOPOLOGY, "the communicator is not a %s",
             kind == MPI_CART    ? "Cartesian grid"
             : kind == MPI_GRAPH ? "graph"
                                 : "distributed graph");
    }
    return *topology;
}

/// Splits `parent`, and gives the part that this rank is in the topology of `describe(rank)`.
template <typename Describe>
MPI_Comm split_with_topology(Communicator& parent, int color, Describe describe) {
    const auto made = comm_split(parent, instance().context_ids, color, 0);
    if (made) {
        made->topology = std::make_shared<Topology>(describe(made->rank()));
    }
    return instance().publish(made, parent);
}

/// Copies as much as there is room for.
inline void give_values(std::span<const int> values, std::span<int> room) {
    std::ranges::copy(values.first(std::min(values.size(), room.size())), room.begin());
}

} // namespace barempi::mpi::api
