#include "libmpi/pt2pt/peer_table.h"

namespace barempi::mpi {

Peer& PeerTable::at(ProcessId process) noexcept {
    const auto [place, is_new] = peers_.try_emplace(process, process, pool_);
    if (is_new) {
        transport_.connect(place->second);
        flow_control_.open(place->second);
    }
    return place->second;
}

} // namespace barempi::mpi
