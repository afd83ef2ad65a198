#include "libmpi/pt2pt/receiver.h"

#include "libmpi/pt2pt/rendezvous.h"

namespace barempi::mpi {

Receiver::~Receiver() {
    while (UnexpectedMessage* message = matcher_.oldest_message()) {
        claim(*message);
        flow_control_.discard(*message);
    }
}

void Receiver::cancel(Request& receive) noexcept {
    if (receive.stage == Request::Stage::queued) {
        matcher_.withdraw(queues_of(receive.peer), receive);
        receive.finish_as_cancelled();
    }
}

void Receiver::receive_claimed(UnexpectedMessage& message, Request& receive) noexcept {
    if (observer) [[unlikely]] {
        observer->note(MessageObserver::Event::received, message);
    }
    match(*message.from, receive, message.envelope, message.rts.size);
    if (message.is_eager) {
        eager::deliver(receive, {message.data(), message.rts.size});
    } else {
        rendezvous::answer_rts(writer_, *message.from, message.rts, receive);
    }
    flow_control_.discard(message);
}

bool Receiver::take_from_proxy(Connection& connection, Bytes packet) noexcept {
    if (classic_host) {
        classic_host->take(packet);
        return true;
    }
    const PacketKind kind = load<PacketHeader>(packet)->kind();
    if (!take(connection, packet, kind == PacketKind::eager)) {
        return false;
    }
    flow_control_.count_arrival(static_cast<Peer&>(connection), kind, packet.size());
    return true;
}

bool Receiver::take_other(Peer& from, Bytes packet) noexcept {
    Bytes payload = packet;
    const auto header = *barempi::take<PacketHeader>(payload);
    switch (header.kind()) {
    case PacketKind::rts:
        return take_rts(from, header.envelope(), *load<ReadyToSend>(payload));
    case PacketKind::cts:
        rendezvous::take_cts(writer_, from, *load<Control>(packet));
        return true;
    case PacketKind::data:
        rendezvous::take_data(payload);
        return true;
    case PacketKind::fin:
    case PacketKind::cancelled:
        rendezvous::take_fin(from, *load<Control>(packet));
        return true;
    case PacketKind::help:
        rendezvous::take_help(writer_.transport, from, *load<Control>(packet));
        return true;
    case PacketKind::cancel:
        withdraw_rts(from, load<Control>(packet)->send);
        return true;
    case PacketKind::signature:
        if (checker) {
            checker->take_signature(from, *load<Control>(packet));
        }
        return true;
    case PacketKind::credit:
        flow_control_.take_credit(from, *load<Credit>(packet));
        return true;
    case PacketKind::credit_request:
        flow_control_.answer_credit_request(from, load<Control>(packet)->size);
        return true;
    default:
        if (header.kind() == PacketKind::active_message && active_messages_.handler) {
            return active_messages_.handler->take(from, payload);
        }
        abort_job(MPI_ERR_INTERN, "a packet from another rank is damaged: look for a stray write");
    }
}

bool Receiver::take_rts(Peer& from, const Envelope& envelope, const ReadyToSend& rts) {
    Request* receive = matcher_.take_receive(from.queues, envelope);
    if (!receive) {
        return keep({envelope, &from, false, rts}, {}, false);
    }
    match(from, *receive, envelope, rts.size);
    rendezvous::answer_rts(writer_, from, rts, *receive);
    return true;
}

/// If the RTS is not found, it has matched, and the sender gets the usual answer.
void Receiver::withdraw_rts(Peer& from, uint64_t send) {
    if (UnexpectedMessage* message =
            from.queues.unexpected.list().find([&](const UnexpectedMessage& each) {
                return !each.is_eager && each.rts.send == send;
            })) {
        claim(*message);
        rendezvous::decline(writer_, from, message->rts);
        flow_control_.discard(*message);
        writer_.send_control(from, {.header = {PacketKind::cancelled, {}}, .send = send});
    }
}

bool Receiver::keep(const UnexpectedMessage& message, Bytes data, bool is_covered) noexcept {
    UnexpectedMessage* kept = flow_control_.keep(message, data, is_covered);
    if (kept) {
        matcher_.keep(message.from->queues, *kept);
    }
    if (kept && observer) [[unlikely]] {
        observer->note(MessageObserver::Event::arrived, *kept);
    }
    return kept != nullptr;
}

void Receiver::take_notice(Connection& connection, channel::Routing::Kind kind,
                           Bytes payload) noexcept {
    auto& peer = static_cast<Peer&>(connection);
    if (kind == channel::Routing::Kind::done) {
        rendezvous::take_done(peer, *load<uint64_t>(payload));
        state_.packets_taken.add();
    } else if (kind == channel::Routing::Kind::rma_reply) {
        active_messages_.handler->take(peer, payload);
        state_.packets_taken.add();
    } else if (kind == channel::Routing::Kind::forget) {
        forgets_answered++;
    } else if (peer.watch == Peer::Watch::outdated) {
        peer.watch = Peer::Watch::due;
        writer_.backlog.block(peer);
    } else {
        finalized_.push_back(&peer);
        writer_.backlog.is_pending = true;
    }
}

void Receiver::expect_revivals() noexcept {
    for (Peer* peer : finalized_) {
        peer->watch = Peer::Watch::due;
        writer_.backlog.block(*peer);
    }
    finalized_.clear();
    peers_.for_each([](Peer& peer) {
        using enum Peer::Watch;
        peer.watch = peer.watch == asked ? outdated : peer.watch == finalized ? none : peer.watch;
    });
}

bool Receiver::settle_with_finalized() noexcept {
    bool has_settled = false;
    for (; !finalized_.empty() && writer_.transport.drain(*this, *finalized_.back());
         finalized_.pop_back()) {
        Peer& peer = *finalized_.back();
        peer.watch = Peer::Watch::finalized;
        rendezvous::abandon_cancellations(peer);
        has_settled = true;
    }
    return has_settled;
}

} // namespace barempi::mpi
