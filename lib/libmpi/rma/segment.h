// Zeroed memory that the ranks of a window on one node can all write. On a node the proxy lends it
// to them. On Linux the first makes a memory file, which the others open through /proc.
#pragma once

#include "libmpi/comm/communicator.h"
#include "libmpi/launcher/client.h"

namespace barempi::mpi::rma {

class Segment {
  public:
    explicit Segment(LauncherClient& launcher) : launcher_(launcher) {}
    Segment(const Segment&) = delete;
    Segment& operator=(const Segment&) = delete;
    ~Segment() { close(); }

    /// Collective. `neighbours` are the ranks on this node, this one included, and agree on `size`.
    void open(Communicator& communicator, std::span<const int> neighbours, size_t size);
    /// No neighbour may use it any more.
    void close();
    uint64_t address() const { return address_; }

  private:
    uint64_t make(Communicator& communicator, std::span<const int> neighbours);
    void join(uint64_t name);
    void map(int file);

    LauncherClient& launcher_;
    uint64_t address_ = 0;
    size_t size_ = 0;
    int file_ = -1;
    bool is_mapped_ = false;
    bool is_lent_ = false; // Set in the rank that has asked the proxy for it.
};

} // namespace barempi::mpi::rma
