// The algorithms for an all-to-all. In the costs, n is the size of all of one rank's blocks.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Scattered isend-irecv. Cost: (p - 1) a + n b.
///
/// A bounded number of messages is under way, and each rank begins with another partner, so that
/// none is everybody's first. There is a block for each partner, so it also serves an
/// intercommunicator.
void alltoall_scattered(Schedule& schedule, Blocks out, Blocks in);

/// Bruck's algorithm, for even blocks. Cost: ceil(lg p) (a + n b / 2), and local copies.
///
/// A block travels to its rank in hops of 2^k ranks, together with all others that make that hop.
void alltoall_bruck(Schedule& schedule, Blocks out, Blocks in);

/// Pairwise exchange. Cost: p a + n b, and a local copy.
///
/// In step k the ranks whose numbers add up to k trade blocks, so one block of scratch is enough.
void alltoall_pairwise_in_place(Schedule& schedule, Blocks blocks);

} // namespace barempi::mpi::coll
