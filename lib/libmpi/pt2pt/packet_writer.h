// Writes packets into the transport, within the window of each peer (flow_control.h).
#pragma once

#include "libmpi/pt2pt/backlog.h"
#include "libplatform/copy.h"

namespace barempi::mpi {

inline void write_packet(std::byte* packet, const PacketHeader& header, Bytes data) {
    *reinterpret_cast<PacketHeader*>(packet) = header;
    sys::copy(packet + sizeof header, data.data(), data.size());
}

class PacketWriter {
  public:
    PacketWriter(Transport& to, Backlog& later) : transport(to), backlog(later) {}

    /// What a packet that goes through the proxies counts for in the window.
    static size_t window_cost(size_t size) { return size + cache_line; }
    size_t largest_payload(const Peer& to) const {
        return transport.largest_packet(to) - sizeof(PacketHeader);
    }

    /// Returns false, having done nothing, if the transport or the window has no room.
    [[nodiscard]] bool try_write(Peer& to, const PacketHeader& header,
                                 std::initializer_list<Bytes> parts,
                                 channel::Routing::Kind kind = channel::Routing::Kind::packet);
    /// The packet has `prefix`, and then the next `size` bytes of the message.
    [[nodiscard]] bool try_write_data(const PacketHeader& header, Bytes prefix, Request& send,
                                      size_t size);
    [[nodiscard]] bool try_write(Peer& to, const Control& control);
    /// Never waits: a control that finds no room is queued.
    void send_control(Peer& to, const Control& control);
    /// The same for the answer to an offer, which goes to the proxy.
    void send_read(Peer& from, const channel::Read& read);
    /// A peer that has finalized answers nothing. So this asks the proxy to say when it has.
    void watch(Peer& peer);

    Transport& transport;
    Backlog& backlog;

  private:
    std::byte* reserve(Peer& to, size_t size, channel::Routing::Kind kind);
};

} // namespace barempi::mpi
