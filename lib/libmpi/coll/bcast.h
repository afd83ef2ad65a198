// The algorithms for a broadcast from place 0 of a team. With each, the data reaches a member once.
#pragma once

#include "libmpi/coll/knomial_tree.h"

namespace barempi::mpi::coll {

/// k-nomial tree. Cost: ceil(log_k p) (a + (k - 1) n b).
void bcast_knomial(Schedule& schedule, const Team& team, int radix, MutableBytes data);

/// Pipelined chain, in segments of s bytes. Cost: n b + (p - 1) a + (p - 2) s b.
///
/// Each of the `leaders` also passes each segment down the k-nomial tree of its `node`.
void bcast_chain(Schedule& schedule, const Team& leaders, const Team& node, size_t segment_size,
                 MutableBytes data);

/// Binomial scatter and Bruck's allgather (van de Geijn). Cost: 2 ceil(lg p) a + 2 n b.
void bcast_scatter_allgather(Schedule& schedule, const Team& team, MutableBytes data);

} // namespace barempi::mpi::coll
