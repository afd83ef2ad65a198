// Moves long messages between the memory of ranks on two nodes, while those do what they like. The
// sender's proxy copies from the rank to its card, and the receiver's from its card to the rank.
// libchannel/transfer.h has the steps.
//
// An idle link sends the first bytes behind the offer, so that they cross while the pull does.
// Those that arrive before their receive are kept in a *stash*, or dropped and pulled again.
#pragma once

#include "server/mpiproxy/local_ranks.h"
#include "server/mpiproxy/peers.h"
#include "server/mpiproxy/placement.h"

namespace barempi::proxy {

/// Every function may throw JobFailure.
class Transfers final : wire::Lender {
  public:
    Transfers(Node& node, const Placement& placement, Peers& peers, LocalRanks& ranks)
        : node_(node), placement_(placement), peers_(peers), ranks_(ranks) {}

    /// Sends a rank's offer to that node.
    void offer(uint16_t node, RecordHeader header, Bytes packet, Nanoseconds now);
    /// Takes a rank's `read`, `expect` or `forget`. Returns false if that has to wait.
    bool serve(Rank& rank, channel::Routing routing, Bytes payload, Nanoseconds now);

    /// Begins to move the data of a long put into that window. Returns false if that has to wait.
    bool try_to_put(formats::ProcessId origin, formats::ProcessId target,
                    const ExposedWindows::Window& window, Bytes payload, Nanoseconds now);

    /// Takes another node's `offer`, `pull` or `data`, and then the bulk that follows it.
    void take(uint16_t node, RecordHeader header, Bytes payload, Nanoseconds now);
    void take_bulk(uint16_t node, Bytes bytes, Nanoseconds now);

  private:
    struct Name {
        formats::ProcessId sender;
        formats::ProcessId receiver;
        uint64_t number;

        auto operator<=>(const Name&) const = default;
    };

    /// A message to this node, from its stash or its read until the rank has asked for it and it
    /// is over.
    struct Inbound {
        std::vector<std::byte> stash;
        std::optional<channel::Read> read;
        uint64_t arrived = 0;
        uint64_t end = 0; ///< How many of its bytes are on their way or have arrived.
        bool rank_has_asked = false;
    };

    /// What is coming in from one other node.
    struct Source {
        unsigned reads = 0; ///< How many are under way.
        Name name{};        ///< That of the message whose bytes are arriving.
        size_t bulk_left = 0;
        /// Its offer, if the rank is to get that behind those bytes. Until they have arrived, the
        /// sender's proxy may need its buffer, and so no answer must let the sender go on.
        std::vector<std::byte> held_offer;
    };

    /// Lends windows to the links, for gets.
    struct WindowLender final : wire::Lender {
        explicit WindowLender(Transfers& of) : transfers(of) {}
        void read(uint32_t owner, uint64_t address, MutableBytes out) override;

        Transfers& transfers;
    };

    using Place = std::map<Name, Inbound>::iterator;

    void read(uint32_t owner, uint64_t address, MutableBytes out) override;
    Source& source_of(const Name& name);
    void take_pull(uint16_t node, RecordHeader header, Bytes payload, Nanoseconds now);
    void take_offer(Source& source, RecordHeader header, Bytes packet, Nanoseconds now);
    void deliver_offer(const Name& name, Bytes packet, Nanoseconds now);
    bool take_read(const Name& name, const channel::Read& read, Nanoseconds now);
    bool try_to_start(const Name& name, const channel::Read& read, Nanoseconds now);
    void write(const Name& name, const channel::Read& read, uint64_t offset, Bytes bytes);
    void finish_if_whole(Place place, Nanoseconds now);
    void drop_stash(Inbound& inbound);

    Node& node_;
    const Placement& placement_;
    Peers& peers_;
    LocalRanks& ranks_;
    std::map<Name, Inbound> inbound_;
    std::map<uint16_t, Source> sources_;
    WindowLender windows_{*this};
    size_t stashed_ = 0;
};

} // namespace barempi::proxy
