#include "libmpi/pt2pt/sender.h"

#include "libmpi/pt2pt/eager.h"
#include "libmpi/pt2pt/rendezvous.h"

namespace barempi::mpi {

void Sender::start(Request& send) noexcept {
    Peer& to = *send.peer;
    send.stage = Request::Stage::queued;
    to.sends.push_back(send);
    write_waiting(to);
    if (to.has_waiting()) {
        writer_.backlog.block(to);
    }
}

void Sender::cancel(Request& send) noexcept {
    if (send.stage == Request::Stage::rts_sent) {
        rendezvous::cancel(writer_, send);
    } else if (send.stage == Request::Stage::queued) {
        send.peer->sends.remove(send);
        send.finish_as_cancelled();
    }
}

/// Peers share the ring to the proxy, so those that have had some of it go to the back.
bool Sender::serve_blocked_peers() noexcept {
    auto& blocked = writer_.backlog.blocked;
    decltype(Backlog::blocked) served;
    bool wrote = false;
    for (Peer* next = blocked.first(); next;) {
        Peer& peer = *std::exchange(next, blocked.after(*next));
        const bool has_written = write_waiting(peer);
        peer.is_blocked = peer.has_waiting();
        if (has_written || !peer.is_blocked) {
            blocked.remove(peer);
        }
        if (has_written && peer.is_blocked) {
            served.push_back(peer);
        }
        wrote |= has_written;
    }
    while (Peer* peer = served.pop_front()) {
        blocked.push_back(*peer);
    }
    return wrote;
}

/// Once this rank has no receives left, only its messages and the ends of its rendezvous matter to
/// a peer. Waiting to say anything else could take for ever, since a finalized peer reads nothing.
bool Sender::is_flushed() const {
    return !writer_.backlog.blocked.find([](const Peer& peer) {
        return !peer.sends.empty() || std::ranges::any_of(peer.controls, [](const Control& each) {
            return each.header.kind() == PacketKind::fin ||
                   each.header.kind() == PacketKind::cancelled;
        });
    });
}

/// Returns whether it wrote anything.
bool Sender::write_waiting(Peer& to) {
    if (to.watch == Peer::Watch::due) {
        writer_.watch(to);
    }
    bool wrote = to.credit_is_due && flow_control_.try_send_credit(to);
    while (!to.reads.empty() && writer_.transport.command(to, channel::Routing::Kind::read,
                                                          {bytes_of(to.reads.front())})) {
        to.reads.pop_front();
        wrote = true;
    }
    for (; !to.controls.empty(); to.controls.pop_front(), wrote = true) {
        if (!writer_.try_write(to, to.controls.front())) {
            return wrote;
        }
    }
    // Sends and active messages take turns at being first to the room that there is.
    const bool wrote_first = to.sends_go_first ? write_sends(to) : active_messages_.send_queued(to);
    const bool wrote_next = to.sends_go_first ? active_messages_.send_queued(to) : write_sends(to);
    to.sends_go_first ^= wrote_first;
    return wrote || wrote_first || wrote_next;
}

/// It stops now and then even if there is room, so that a poll can bring in the peer's throttle.
bool Sender::write_sends(Peer& to) {
    constexpr unsigned packets_per_poll = 64;
    unsigned written = 0;
    for (; written < packets_per_poll && !to.sends.empty(); written++) {
        Request& send = *to.sends.first();
        const bool wrote = send.stage == Request::Stage::streaming
                               ? rendezvous::try_send_data(writer_, send)
                           : eager::suits(send) ? eager::try_send(writer_, flow_control_, send)
                                                : rendezvous::try_send_rts(writer_, send);
        if (!wrote) {
            break;
        }
    }
    return written > 0;
}

} // namespace barempi::mpi
