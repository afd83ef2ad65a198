// Memory that some ranks of a job on this node can all write: that of their MPI windows.
#pragma once

#include "server/mpiproxy/node.h"

namespace barempi::proxy {

class Segments {
  public:
    explicit Segments(Node& node) : node_(node) {}

    /// Returns its address, the same in each of those ranks, or 0 if it cannot be had.
    uint64_t make(uint64_t size, const channel::SlotSet& slots);
    void free(uint64_t address) { segments_.erase(address); }

  private:
    Node& node_;
    std::map<uint64_t, core::SharedMemory> segments_;
};

} // namespace barempi::proxy
