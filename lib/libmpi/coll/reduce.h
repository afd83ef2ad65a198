// The algorithms for a reduction to one rank. Only the root has `out`.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Binomial tree. Cost: ceil(lg p) (a + n b + n c).
///
/// It combines in the order of the ranks from `root` on, so any other root than 0 needs an
/// operation that commutes.
void reduce_binomial(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out, int root);

/// Binomial tree to rank 0, which sends the result to the root. It costs a + n b more.
void reduce_binomial_in_rank_order(Schedule& schedule, const Reduction& op, Bytes in,
                                   MutableBytes out, int root);

} // namespace barempi::mpi::coll
