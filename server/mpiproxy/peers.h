// This node's links to the other nodes of its job. Each is made when it is first used, and has its
// own queue of records and of bulk data.
//
// Packets go straight to the other node. If a link stalls they go by way of mpirun, which every
// node can reach, and now and then one tries the straight way again.
#pragma once

#include "libwire/link.h"
#include "libwire/messages.h"
#include "server/mpiproxy/record_reader.h"

namespace barempi::proxy {

class Peers {
  public:
    /// Gets what the links deliver. Its functions may send.
    class Receiver {
      public:
        virtual void take(uint16_t node, RecordHeader header, Bytes payload, Nanoseconds now) = 0;
        /// The next of the bytes that the last record from that node has announced.
        virtual void take_bulk(uint16_t node, Bytes bytes, Nanoseconds now) = 0;

      protected:
        ~Receiver() = default;
    };

    /// How much more this node can keep of what arrives.
    enum class Room : uint8_t { plenty, only_in_order, none };

    Peers(const wire::Exec& exec, UdpAddress host, DatagramSender& network);

    size_t node_count() const { return addresses_.size(); }
    /// Whether the other nodes have acknowledged all that was sent to them.
    bool is_idle() const;
    Nanoseconds last_traffic() const { return last_traffic_; }
    uint64_t resent_packets() const;
    /// How many bytes the link to a node has yet to get across, and how many of them it has copied.
    size_t backlog(uint16_t node) const;
    size_t copied_backlog(uint16_t node) const;

    /// The bytes of `bulk` follow the record at once.
    void send(uint16_t node, RecordHeader header, Bytes payload, Nanoseconds now,
              const wire::Loan& bulk = {});
    /// Sends `bulk` in pieces, each behind a record with that header and `number` as its payload.
    /// Other records overtake it, and pairs of ranks take turns.
    void stream(uint16_t node, RecordHeader header, uint64_t number, const wire::Loan& bulk,
                Nanoseconds now);

    /// Takes a datagram from another node. Without room it refuses any data, and the other node
    /// tries again for as long as it takes.
    void receive(Bytes datagram, Nanoseconds now, Room room, Receiver& receiver);
    /// Sends all that is due, and returns when to call again. Throws JobFailure for a dead link.
    Nanoseconds transmit(Nanoseconds now);

  private:
    struct Stream {
        RecordHeader header;
        uint64_t number;
        wire::Loan rest;
    };

    using Pair = std::pair<formats::ProcessId, formats::ProcessId>;

    struct Peer {
        wire::Link link;
        RecordReader reader{};
        std::multimap<Pair, Stream> streams{}; ///< Those of one pair keep their order.
        Pair last_served{};
        bool relaying = false;
        bool heard_direct = false;
        Nanoseconds next_direct_try = 0;

        /// Of the streams, it counts only the next.
        size_t backlog() const {
            return link.backlog() + (streams.empty() ? 0 : streams.begin()->second.rest.size);
        }
    };

    Peer& peer(uint16_t node, Nanoseconds now);
    static void feed(Peer& peer);
    bool transmit(uint16_t node, Peer& peer, Nanoseconds now);
    void relay(uint16_t node, Peer& peer, Nanoseconds now);
    Bytes seal(uint16_t node, MutableBytes datagram, size_t size, uint8_t flags) const;

    wire::JobIdentity job_;
    uint16_t self_;
    Nanoseconds timeout_;
    UdpAddress host_;
    std::vector<UdpAddress> addresses_;
    DatagramSender& network_;
    std::map<uint16_t, Peer> peers_;
    uint16_t first_to_send_ = 0;
    Nanoseconds last_traffic_ = 0;
};

} // namespace barempi::proxy
