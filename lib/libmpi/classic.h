// A rank whose rank 0 is a FreeNOS host program. To and from it runs a stream of bytes, with
// neither tags nor message bounds, that only MPI_Send and MPI_Recv can reach.
#pragma once

#include "libmpi/engine.h"

namespace barempi::mpi::classic {

void send_to_host(Engine& engine, Bytes data);
/// Fills all of `data`.
void receive_from_host(Engine& engine, MutableBytes data);

/// Ranks start one by one, so a neighbour may be late. Throws if `rank` is no neighbour.
void await_neighbour(Engine& engine, int rank);

} // namespace barempi::mpi::classic
