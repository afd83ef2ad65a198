// The algorithms for a gather and a scatter. In the costs, n is the size of all blocks together.
// The root's own block is left alone.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Linear. Cost: (p - 1) a + n b.
///
/// These are the root's side, which has a block for each partner. Each of those has one message.
void gather_linear(Schedule& schedule, Blocks in);
void scatter_linear(Schedule& schedule, Blocks out);

/// Binomial tree, for even blocks. Cost: ceil(lg p) a + n b.
///
/// It is the reduction tree, whose subtrees have consecutive ranks. `data` is all blocks at the
/// root, and elsewhere the rank's own.
void gather_binomial(Schedule& schedule, MutableBytes data, int root);
void scatter_binomial(Schedule& schedule, MutableBytes data, int root);

} // namespace barempi::mpi::coll
