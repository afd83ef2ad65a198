// The algorithms for a gather and a scatter. In the costs, n is the size of all blocks together.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Linear. Cost: (p - 1) a + n b.
///
/// These are the root's side. It has a block for each partner, and leaves its own alone.
void gather_linear(Schedule& schedule, Blocks in);
void scatter_linear(Schedule& schedule, Blocks out);

/// Linear, at the same cost, for all ranks of the local group. Rank 0 has `whole`, which is cut
/// into blocks of the sizes of `pattern`.
void scatter_linear_from_first(Schedule& schedule, Bytes whole, Blocks pattern, MutableBytes out);

} // namespace barempi::mpi::coll
