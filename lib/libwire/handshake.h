// How mpirun and a node prove to each other that they hold the key, and agree on a session.
//
//   hello(initiator's nonce)          ->
//                                     <- challenge(node's nonce)
//   hello(initiator's, node's nonce)  ->
//                                     <- accept
//
// The node keeps nothing for an initiator until the second hello, and changes its nonce whenever it
// accepts one. So a recorded hello opens no session, and makes the node allocate nothing.
#pragma once

#include "libwire/session.h"

namespace barempi::wire {

/// The layout of every packet of the handshake, and of `no_session`.
struct Greeting {
    PacketHeader header;
    Nonce initiator_nonce{};
    Nonce node_nonce{};
    uint64_t boot_id = 0; ///< Tells a node that has restarted from one that has dropped a session.
    std::array<unsigned char, 16> tag{};
};

/// The node's side of the handshake.
class Responder {
  public:
    explicit Responder(const Key& key);

    /// Answers a hello. `open` is the session of its id, if there is one already.
    std::optional<Session> answer(Bytes hello, const Session* open, UdpAddress from,
                                  DatagramSender& network, Nanoseconds now);
    /// Tells the sender of a sealed packet that its session is gone.
    void disown(uint64_t id, UdpAddress from, DatagramSender& network) const;

  private:
    Key key_;
    Nonce nonce_;
    uint64_t boot_id_;
};

/// The host's side of the handshake, and then of the session.
class Initiator {
  public:
    enum class Trouble { none, wrong_key, other_version, session_dropped, restarted };

    /// Hellos go out every `retry` until the node accepts.
    Initiator(const Key& key, UdpAddress node, Nanoseconds retry);

    uint64_t id() const { return hello_.header.id; }
    UdpAddress address() const { return node_; }
    /// Null until the node has accepted.
    Session* session() { return session_ ? &*session_ : nullptr; }
    Trouble trouble() const { return trouble_; }
    unsigned node_version() const { return node_version_; }

    /// Takes any datagram with our id.
    void receive(Bytes datagram, Nanoseconds now);
    /// Sends all that is due, and returns when to call again.
    Nanoseconds transmit(DatagramSender& network, Nanoseconds now);

  private:
    void take_greeting(const Greeting& greeting, Nanoseconds now);
    void take_complaint(Trouble trouble, Nanoseconds now);

    Key key_;
    UdpAddress node_;
    Nanoseconds retry_;
    Nanoseconds next_hello_ = 0;
    Greeting hello_;
    std::optional<uint64_t> boot_id_;
    std::optional<Session> session_;
    unsigned complaints_ = 0;
    Trouble trouble_ = Trouble::none;
    unsigned node_version_ = protocol_version;
};

/// Finds nodes by sending a first hello to whoever hears it. The challenges that come back prove
/// who holds the key.
class Discovery {
  public:
    enum class Reply { ours, other_key, other_version };

    explicit Discovery(const Key& key);

    void call(UdpAddress to, DatagramSender& network) const;
    /// Says what kind of node has replied, or nothing if the datagram is no reply to this hello.
    std::optional<Reply> judge(Bytes datagram) const;

  private:
    Key key_;
    Greeting hello_;
};

} // namespace barempi::wire
