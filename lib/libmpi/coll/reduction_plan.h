// How a long reduction is to begin, which is with a reduce-scatter of each segment.
#pragma once

#include "libmpi/comm/node_map.h"

#include <optional>

namespace barempi::mpi::coll {

struct ReductionPlan {
    size_t segment_size; ///< It bounds the scratch memory.
    /// For pairwise exchange: the nodes to assume, which are at least two. Otherwise it is
    /// recursive halving, in cells of that size.
    std::optional<NodeMap> pairwise_nodes{};
    int cell_size = 1;
};

} // namespace barempi::mpi::coll
