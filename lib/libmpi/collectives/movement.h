// The collectives that only move data. A block that is its own destination stays in place.
#pragma once

#include "libmpi/collectives/round.h"

namespace barempi::mpi::collectives {

void barrier(Round& round);
void bcast(Round& round, MutableBytes data, int root);
/// Only the root has `in`.
void gather(Round& round, Bytes out, const Blocks& in, int root);
/// Only the root has `out`.
void scatter(Round& round, const Blocks& out, MutableBytes in, int root);
/// This rank's own block is filled already.
void allgather(Round& round, const Blocks& blocks);
void alltoall(Round& round, const Blocks& out, const Blocks& in);
void alltoall_in_place(Round& round, const Blocks& blocks);

} // namespace barempi::mpi::collectives
