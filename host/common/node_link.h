// A command's session with one node, with whatever can go wrong there put into words.
#pragma once

#include "libwire/handshake.h"
#include "libwire/messages.h"

namespace barempi::host {

struct NodeTarget {
    std::string name{};
    UdpAddress address{};
    wire::Key key;
    std::optional<unsigned> slots{}; ///< If there is no number, it has a slot for each core.
    bool is_booting = false;         ///< We have just started it.
    std::optional<unsigned> max_slots{};
};

class NodeLink {
  public:
    NodeLink(NodeTarget target, Nanoseconds now);

    const NodeTarget& target() const { return target_; }
    uint64_t id() const { return initiator_.id(); }
    /// Null until the node has accepted us.
    wire::Link* link() { return initiator_.session() ? &initiator_.session()->link() : nullptr; }

    /// Takes a datagram that has our id.
    void receive(Bytes datagram, Nanoseconds now) { initiator_.receive(datagram, now); }
    /// Sends all that is due, and returns when to call again.
    Nanoseconds transmit(DatagramSender& network, Nanoseconds now);

    /// Queues a message. The node must have accepted the session.
    void tell(const wire::ToNode& message);
    /// Returns the next message, whose bytes are valid until the next call of this or of `receive`.
    std::optional<wire::ToHost> next_message();

    /// Why there is no session, or no longer, in words that follow the node's name.
    std::optional<std::string> trouble(Nanoseconds now);

  private:
    NodeTarget target_;
    wire::Initiator initiator_;
    Nanoseconds patience_;
    Nanoseconds started_;
    bool garbled_ = false;
};

} // namespace barempi::host
