// The eager protocol, for short messages: one packet holds the envelope and the data. The send is
// complete once that is written. If no receive is posted, the receiver keeps a copy.
#pragma once

#include "libmpi/pt2pt/flow_control.h"

namespace barempi::mpi::eager {

inline bool suits(const Request& send) {
    return send.capacity < send.peer->eager_limit && !send.synchronous;
}

/// The fast path, which needs no request. If it returns false, nothing has happened.
inline bool send_at_once(Transport& transport, Peer& to, const Envelope& envelope,
                         Bytes data) noexcept {
    const size_t size = sizeof(PacketHeader) + data.size();
    if (data.size() >= to.fast_path_limit || to.is_blocked) [[unlikely]] {
        return false;
    }
    std::byte* packet = transport.reserve_at_once(to, size);
    if (!packet) [[unlikely]] {
        return false;
    }
    write_packet(packet, {PacketKind::eager, envelope}, data);
    transport.commit(to, size);
    return true;
}

/// For the first send in its peer's queue. Returns false if it lacks room or credit.
inline bool try_send(PacketWriter& writer, FlowControl& flow_control, Request& send) {
    Peer& to = *send.peer;
    const size_t cost = flow_control.eager_cost(to, send.capacity);
    if (cost > to.eager_credit_left) {
        flow_control.request_credit(to, cost);
        return false;
    }
    if (!writer.try_write_data({PacketKind::eager, send.envelope}, {}, send, send.capacity)) {
        return false;
    }
    to.eager_credit_left -= cost;
    to.sends.remove(send);
    send.finish();
    return true;
}

/// For a receive that has matched the message.
inline void deliver(Request& receive, Bytes data) {
    receive.copy_in(data.first(receive.received()), 0);
    receive.finish();
}

} // namespace barempi::mpi::eager
