// The receiving half of the engine, but for the short message that finds its receive: engine.h.
#include "libmpi/engine.h"
#include "libmpi/error.h"

namespace barempi::mpi {
namespace {

/// The send that a control is the answer to.
Request& answered_send(Peer& from, const Control& control) {
    Request& send = *pointer_to<Request>(control.request);
    if (send.stage == Request::Stage::cancelling) {
        from.cancelling.remove(send);
    }
    return send;
}

} // namespace

bool Engine::take_from_proxy(channel::Routing routing, Bytes packet) noexcept {
    if (routing.process == formats::ProcessId::launcher) {
        take_from_launcher(packet);
        return true;
    }
    Peer& from = peer(routing.process);
    if (routing.kind == channel::Routing::Kind::gone) {
        gone_.push_back(&from);
        has_backlog_ = true;
        return true;
    }
    if (transport_.attachment().facts().classic != 0) {
        classic_input_.insert(classic_input_.end(), packet.begin(), packet.end());
        return true;
    }
    const auto kind = load<PacketKind>(packet);
    if (!take(from, packet, kind == PacketKind::eager)) {
        return false;
    }
    if (kind != PacketKind::credit) {
        from.owed.window += Transport::window_cost(packet.size());
    }
    if (kind == PacketKind::eager) {
        from.owed.promise += MessageStore::cost(packet.size() - sizeof(PacketHeader));
    }
    if (from.owed.window >= channel::remote_window / 4 || from.owed.promise > from.promise / 2) {
        send_credit(from);
    }
    return true;
}

bool Engine::take_other(Peer& from, Bytes packet) noexcept {
    Bytes rest = packet;
    const auto header = *barempi::take<PacketHeader>(rest);
    if (header.kind == PacketKind::offer) {
        const auto offer = *load<Offer>(rest);
        if (Request* receive = matcher_.take_receive(from.queues, header.envelope)) {
            accept(from, header.envelope, offer, *receive);
        } else {
            return keep({header.envelope, &from, false, offer}, {}, false);
        }
    } else if (header.kind == PacketKind::data) {
        Request& receive = *pointer_to<Request>(*barempi::take<uint64_t>(rest));
        sys::copy(receive.data + receive.moved, rest.data(), rest.size());
        receive.moved += rest.size();
        if (receive.moved == receive.received()) {
            complete(receive);
        }
    } else if (header.kind == PacketKind::parcel && take_parcel) {
        return take_parcel(*this, from, rest);
    } else if (header.kind == PacketKind::credit) {
        take_credit(from, *load<Credit>(packet));
    } else {
        take_control(from, *load<Control>(packet));
    }
    return true;
}

void Engine::take_control(Peer& from, const Control& control) {
    switch (control.header.kind) {
    case PacketKind::done:
    case PacketKind::cancelled: {
        Request& send = answered_send(from, control);
        send.cancelled = control.header.kind == PacketKind::cancelled;
        complete(send);
        break;
    }
    case PacketKind::cancel:
        withdraw_offer(from, control.request);
        break;
    case PacketKind::accept: {
        Request& send = answered_send(from, control);
        send.stage = Request::Stage::streaming;
        send.capacity = control.size;
        send.receiver = control.receiver;
        from.sends.push_back(send);
        write_or_block(from);
        break;
    }
    case PacketKind::ask:
        answer_ask(from, control.size);
        break;
    default:
        abort_job(MPI_ERR_INTERN, "a packet from another rank is damaged: look for a stray write");
    }
}

void Engine::take_credit(Peer& from, const Credit& credit) {
    from.credit += static_cast<int64_t>(credit.window);
    from.promise_left += credit.promise;
    from.has_asked &= !credit.answers_ask;
    allow_eager(from, !credit.throttles);
    if (Request* next = from.sends.first();
        credit.refused != 0 && next && MessageStore::cost(next->capacity) >= credit.refused) {
        next->synchronous = true; // Its data stays here until its receive is posted.
    }
}

void Engine::answer_ask(Peer& from, size_t cost) {
    const size_t before = std::exchange(from.promise, store_.raise(from.promise, cost));
    from.owed.promise += from.promise - before;
    from.owed.refused = from.promise < cost ? cost : 0;
    from.owed.answers_ask = true;
    send_credit(from);
}

void Engine::accept(Peer& from, const Envelope& envelope, const Offer& offer, Request& receive) {
    match(from, receive, envelope, offer.size);
    const size_t size = receive.received();
    receive.stage = Request::Stage::streaming;
    receive.peer = &from;
    if (receive.may_combine && size == receive.capacity &&
        transport_.combine(from, offer.address, static_cast<Combining&>(receive))) {
        receive.may_combine = false;
        complete(receive);
    } else if (size == 0 || transport_.pull(from, offer.address, {receive.data, size})) {
        complete(receive);
    }
    send_control(from, {.header = {receive.complete ? PacketKind::done : PacketKind::accept, {}},
                        .request = offer.request,
                        .receiver = address_of(&receive),
                        .size = size});
}

bool Engine::keep(const Unmatched& message, Bytes data, bool is_promised) noexcept {
    Peer& from = *message.from;
    Unmatched* kept = store_.keep(message, data, is_promised);
    if (!kept) {
        return false;
    }
    matcher_.keep(from.queues, *kept);
    if (store_.is_full() && !std::exchange(from.owed.throttles, true)) {
        throttled_.push_back(&from);
        send_credit(from);
    }
    return true;
}

void Engine::withdraw_offer(Peer& from, uint64_t request) {
    if (Unmatched* message = from.queues.unmatched.list().find([&](const Unmatched& each) {
            return !each.has_data && each.offer.request == request;
        })) {
        claim(*message);
        discard(*message);
        send_control(from, {.header = {PacketKind::cancelled, {}}, .request = request});
    }
}

void Engine::receive_claimed(Unmatched& message, Request& receive) noexcept {
    if (message.has_data) {
        fill(*message.from, receive, message.envelope, {message.data(), message.offer.size});
    } else {
        accept(*message.from, message.envelope, message.offer, receive);
    }
    discard(message);
}

void Engine::discard(Unmatched& message) {
    store_.discard(message);
    for (; !throttled_.empty() && store_.has_room_again(); throttled_.pop_back()) {
        throttled_.back()->owed.throttles = false;
        send_credit(*throttled_.back());
    }
}

} // namespace barempi::mpi
