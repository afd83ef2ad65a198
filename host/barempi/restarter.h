// The host's side of one node's update or reboot (libwire/maintenance.h). It does no I/O of its
// own.
#pragma once

#include "host/common/node_link.h"
#include "libwire/maintenance.h"

#include <functional>

namespace barempi::host {

struct Release {
    std::string board;
    std::vector<std::byte> bytes; ///< The flat kernel, and then the boot archive.
    uint32_t kernel_size = 0;
    wire::ContentHash hash{};
};

class Restarter {
  public:
    using Reply = wire::maintenance::Reply;
    /// Returns the release for such a node, which must outlast this object. It may throw a Problem.
    using Supply = std::function<const Release&(const Reply&)>;

    /// `goal` is `commit` for an update, or a kind of reboot.
    Restarter(NodeTarget target, wire::maintenance::Kind goal, Supply supply, Nanoseconds now);

    const NodeTarget& target() const { return target_; }
    void receive(Bytes datagram, Nanoseconds now);
    /// Sends all that is due, and returns when to call again. It begins a release only if
    /// `has_turn`.
    Nanoseconds transmit(DatagramSender& network, bool has_turn, Nanoseconds now);

    bool is_sending() const { return phase_ == Phase::sending; }
    bool is_over() const { return phase_ >= Phase::done; }
    bool has_failed() const { return phase_ == Phase::failed; }
    /// How it has ended, in words that follow the node's name.
    const std::string& outcome() const { return outcome_; }

  private:
    enum class Phase { asking, queued, sending, ordering, awaiting, done, failed };

    void enter(Phase phase, Nanoseconds now);
    void end(Phase phase, std::string outcome);
    void take_complaint(const wire::PacketHeader& header);
    void take(const Reply& reply, Nanoseconds now);
    void begin(const Reply& reply, Nanoseconds now);
    void take_new_boot(const Reply& reply);
    std::string refusal(const Reply& reply) const;
    void send(DatagramSender& network, wire::maintenance::Kind kind, Bytes data = {});

    NodeTarget target_;
    wire::maintenance::Kind goal_;
    Supply supply_;
    const Release* release_ = nullptr;
    wire::maintenance::Request request_;
    Reply before_; // What the node has said of itself at first.
    Phase phase_ = Phase::asking;
    std::string outcome_;
    uint64_t sent_ = 0;
    uint64_t received_ = 0;
    unsigned complaints_ = 0;
    unsigned attempts_ = 0;
    Nanoseconds retry_ = 0;
    Nanoseconds last_progress_ = 0;
};

} // namespace barempi::host
