// The node's side of --gdb and --core-dir: it lets mpirun reach the memory of ranks, and passes on
// the signals between mpirun and a halted rank's liblinux.
#pragma once

#include "server/mpiproxy/local_ranks.h"

namespace barempi::proxy {

class DebugServer {
  public:
    DebugServer(Node& node, wire::Session& session, LocalRanks& ranks)
        : node_(node), session_(session), ranks_(ranks) {}

    void take(const wire::Debug& request, Nanoseconds now);
    /// Tells mpirun if the rank has halted, or has carried out an order.
    void serve(Rank& rank);

  private:
    std::string peek(const Rank& rank, uint64_t address, size_t size) const;

    Node& node_;
    wire::Session& session_;
    LocalRanks& ranks_;
    std::optional<std::pair<uint32_t, uint32_t>> open_order_; // Its rank and its serial.
};

} // namespace barempi::proxy
