// The algorithms for a long reduce-scatter. They follow the reduction tree, and so give the bits of
// an allreduce.
#pragma once

#include "libmpi/coll/reduction_plan.h"
#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Recursive halving or pairwise exchange, after which each piece goes to the ranks whose blocks it
/// overlaps. For even blocks that costs a + n b / p more.
///
/// The blocks of `in` follow each other, and have n bytes together. `out` may lie at their start.
void reduce_scatter_in_pieces(Schedule& schedule, const Reduction& op, Blocks in, MutableBytes out,
                              const ReductionPlan& plan);

} // namespace barempi::mpi::coll
