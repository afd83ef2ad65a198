#include "libmpi/communicator.h"

#include "libmpi/classic.h"

namespace barempi::mpi {

Peer& Communicator::meet(int rank) {
    if (is_classic) {
        classic::await_neighbour(engine_, rank);
    }
    return *(peers_[rank] = &engine_.peer(processes_[rank]));
}

} // namespace barempi::mpi
