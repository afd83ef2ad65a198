// The collectives that combine data, within the local group. The order in which they combine
// depends only on the number of ranks and on the sizes, never on timing, so the same call gives the
// same bits on every run. An operation that does not commute is applied in the order of the ranks.
#pragma once

#include "libmpi/collectives/round.h"

namespace barempi::mpi::collectives {

// In each, `in` may be the same memory as `out`.

/// Only the root has `out`.
void reduce(Round& round, const Reduction& op, Bytes in, MutableBytes out, int root);
void allreduce(Round& round, const Reduction& op, Bytes in, MutableBytes out);
/// The blocks of `in` follow each other. `out` is this rank's block, or lies outside them.
void reduce_scatter(Round& round, const Reduction& op, Blocks in, MutableBytes out);
void scan(Round& round, const Reduction& op, Bytes in, MutableBytes out, bool inclusive);

/// Cuts `whole`, which rank 0 has, like `pattern`, and gives each rank its block.
void scatter_from_first(Round& round, Bytes whole, Blocks pattern, MutableBytes out);

} // namespace barempi::mpi::collectives
