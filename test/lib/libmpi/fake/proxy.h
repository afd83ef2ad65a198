// What a simulated rank's proxy does for it: it moves long messages, and foresees matches with the
// real proxy's code. A wrong forecast ends the test.
#pragma once

#include "libchannel/block.h"
#include "server/mpiproxy/expectations.h"

#include <map>

namespace barempi::mpi::fake {

class Network;
struct Packet;

class Proxy {
  public:
    Proxy(Network& network, int rank) : network_(network), rank_(rank) {}

    /// How many bytes of a message cross the network behind this packet, if it is an offer.
    static size_t pushed_with(const Packet& packet);
    /// Takes a record of the rank's about the process `other`.
    void serve(int other, channel::Routing::Kind kind, Bytes payload);
    /// Gives the rank a record.
    void deliver(Packet packet);
    void note_finalized();

  private:
    void foresee(int sender, const std::optional<channel::Read>& read);
    void start(int sender, const channel::Read& read);

    Network& network_;
    int rank_;
    proxy::Expectations expectations_;
    std::map<std::pair<int, uint64_t>, channel::Read> foreseen_; // By sender and number.
    std::vector<int> watchers_;
    bool has_finalized_ = false;
};

} // namespace barempi::mpi::fake
