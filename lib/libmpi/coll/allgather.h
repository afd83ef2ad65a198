// The algorithms for an allgather. In the costs, n is the size of all blocks together. This rank's
// own block is filled already.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Bruck's algorithm. Cost: ceil(lg p) a + n b, and two local copies.
///
/// In each step a rank passes on all that it has, so that doubles. `total` is n.
void allgather_bruck(Schedule& schedule, Blocks blocks, size_t total);

/// Ring. Cost: (p - 1) a + n b.
///
/// In each step a rank passes on the block that it has just got.
void allgather_ring(Schedule& schedule, Blocks blocks);

} // namespace barempi::mpi::coll
