// The algorithms for a reduce-scatter. The blocks of `in` follow each other, and have n bytes
// together. `out` is this rank's block of them, or lies outside them.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Pairwise exchange, for an operation that commutes. Cost: (p - 1) a + n b + n c.
///
/// Each rank gets its block from every other in turn.
void reduce_scatter_pairwise(Schedule& schedule, const Reduction& op, Blocks in, MutableBytes out);

/// A binomial reduce and a linear scatter. Cost: ceil(lg p) (a + n b + n c) + (p - 1) a + n b.
void reduce_scatter_by_reduce_and_scatter(Schedule& schedule, const Reduction& op, Blocks in,
                                          MutableBytes out);

} // namespace barempi::mpi::coll
