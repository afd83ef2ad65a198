#include "libmpi/pt2pt/peer_table.h"

namespace barempi::mpi {

PeerTable::PeerTable(Transport& transport, FlowControl& flow_control, EmergencyPool& pool)
    : transport_(transport), flow_control_(flow_control), pool_(pool), peers_(&pool) {
    peers_.reserve(transport.self().world_size);
}

PeerTable::~PeerTable() {
    for (Peer* peer : peers_) {
        if (peer) {
            std::pmr::polymorphic_allocator<>(&pool_).delete_object(peer);
        }
    }
}

Peer& PeerTable::at(ProcessId process) noexcept {
    const auto index = static_cast<size_t>(process);
    peers_.resize(std::max(peers_.size(), index + 1));
    Peer*& peer = peers_[index];
    if (!peer) {
        peer = std::pmr::polymorphic_allocator<>(&pool_).new_object<Peer>(process, pool_);
        transport_.connect(*peer);
        flow_control_.open(*peer);
    }
    return *peer;
}

} // namespace barempi::mpi
