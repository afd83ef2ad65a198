// The algorithm for the neighbourhood collectives.
#pragma once

#include "libmpi/coll/schedule.h"

namespace barempi::mpi::coll {

/// Linear. Cost for k neighbours, whose blocks have n bytes together: k a + n b.
///
/// In a periodic dimension of one or two ranks, both neighbours are the same rank. What that sends
/// downward, which is first, then arrives from above. So a grid's receives are posted in that
/// order.
inline void neighbor_alltoall_linear(Schedule& schedule, BlockList out, BlockList in) {
    const Topology& topology = *schedule.communicator().topology;
    for (size_t place = 0; place < in.size(); place++) {
        const size_t index = topology.kind == MPI_CART ? place ^ 1 : place;
        schedule.start_receive(topology.sources[index], in[index]);
    }
    for (size_t index = 0; index < out.size(); index++) {
        schedule.start_send(topology.destinations[index], out[index]);
    }
    schedule.wait();
}

} // namespace barempi::mpi::coll
