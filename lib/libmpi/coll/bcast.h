// The algorithm for a broadcast.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Binomial tree. Cost: ceil(lg p) (a + n b).
///
/// A parent starts the sends to all its children at once, so on a node they copy side by side.
void bcast_binomial(Schedule& schedule, MutableBytes data, int root);

} // namespace barempi::mpi::coll
