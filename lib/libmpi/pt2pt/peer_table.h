// The peers, by process. Each is made at its first use, and lasts as long as the table.
#pragma once

#include "libmpi/pt2pt/flow_control.h"

namespace barempi::mpi {

class PeerTable {
  public:
    PeerTable(Transport& transport, FlowControl& flow_control, EmergencyPool& pool);
    PeerTable(const PeerTable&) = delete;
    PeerTable& operator=(const PeerTable&) = delete;
    ~PeerTable();

    Peer& at(ProcessId process) noexcept;

  private:
    Transport& transport_;
    FlowControl& flow_control_;
    EmergencyPool& pool_;
    std::pmr::vector<Peer*> peers_;
};

} // namespace barempi::mpi
