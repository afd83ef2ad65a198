// The algorithms for a reduction to one rank. Both follow the reduction tree, and so give the bits
// of an allreduce, whichever the root is. Only the root has `out`.
#pragma once

#include "libmpi/coll/reduction_plan.h"
#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Binomial tree. Cost: ceil(lg p) (a + n b + n c).
void reduce_binomial(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out, int root);

/// Reduce-scatter and gather (Rabenseifner). The gather is binomial after recursive halving, and
/// then the cost is 2 lg p a + 2 n b + n c. After pairwise exchange it is linear.
void reduce_scatter_gather(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out,
                           int root, const ReductionPlan& plan);

} // namespace barempi::mpi::coll
