// The algorithm for a scan.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Recursive doubling (Hillis and Steele). Cost: ceil(lg p) (a + n b + n c), and for an exclusive
/// scan as much combining again.
void scan_recursive_doubling(Schedule& schedule, const Reduction& op, Bytes in, MutableBytes out,
                             bool is_inclusive);

} // namespace barempi::mpi::coll
