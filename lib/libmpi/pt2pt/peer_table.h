// The peers, by process. Each is made at its first use, and lasts as long as the table.
#pragma once

#include "libmpi/pt2pt/flow_control.h"

#include <map>

namespace barempi::mpi {

class PeerTable {
  public:
    PeerTable(Transport& transport, FlowControl& flow_control, EmergencyPool& pool)
        : transport_(transport), flow_control_(flow_control), pool_(pool), peers_(&pool) {}

    Peer& at(ProcessId process) noexcept;
    template <typename Visit> void for_each(Visit visit) {
        for (auto& [process, peer] : peers_) {
            visit(peer);
        }
    }

  private:
    Transport& transport_;
    FlowControl& flow_control_;
    EmergencyPool& pool_;
    // A hash table would now and then need more at once than the emergency pool has.
    std::pmr::map<ProcessId, Peer> peers_;
};

} // namespace barempi::mpi
