// The receiving half of the engine, but for the short message that finds its receive: engine.h.
#include "libmpi/datatypes/buffer.h"
#include "libmpi/engine.h"
#include "libmpi/error.h"

#include <cstdlib>
#include <new>

namespace barempi::mpi {
namespace {

size_t footprint(const Unmatched& message) {
    return sizeof message + (message.has_data ? message.offer.size : 0);
}

} // namespace

void Engine::take_remote(channel::ProcessId process, Bytes packet) noexcept {
    if (process == channel::ProcessId::launcher) {
        take_from_launcher(packet);
        return;
    }
    Peer& from = peer(process);
    if (transport_.attachment().facts().classic != 0) {
        classic_input_.insert(classic_input_.end(), packet.begin(), packet.end());
        return;
    }
    take(from, packet);
    if (load<PacketKind>(packet) != PacketKind::credit) {
        from.unreported += Transport::window_cost(packet.size());
    }
    if (from.unreported >= channel::remote_window / 4) {
        // Ahead of the other controls, which may themselves be waiting for credit.
        from.controls.push_front(
            {.header = {PacketKind::credit, {}}, .size = std::exchange(from.unreported, 0)});
        write_or_block(from);
    }
}

void Engine::take_other(Peer& from, Bytes packet) noexcept {
    Bytes rest = packet;
    const auto header = *barempi::take<PacketHeader>(rest);
    if (header.kind == PacketKind::offer) {
        const auto offer = *load<Offer>(rest);
        if (Request* receive = matcher_.take_receive(from.queues, header.envelope)) {
            accept(from, header.envelope, offer, *receive);
        } else {
            keep(from, header.envelope, offer, nullptr);
        }
    } else if (header.kind == PacketKind::data) {
        Request& receive = *pointer_to<Request>(*barempi::take<uint64_t>(rest));
        sys::copy(receive.data + receive.moved, rest.data(), rest.size());
        receive.moved += rest.size();
        if (receive.moved == receive.received()) {
            complete(receive);
        }
    } else if (header.kind == PacketKind::parcel && take_parcel) {
        take_parcel(*this, from, rest);
    } else {
        take_control(from, *load<Control>(packet));
    }
}

void Engine::take_control(Peer& from, const Control& control) {
    switch (control.header.kind) {
    case PacketKind::done:
        pointer_to<Request>(control.request)->complete = true;
        break;
    case PacketKind::cancel:
        withdraw_offer(from, control.request);
        break;
    case PacketKind::cancelled:
        pointer_to<Request>(control.request)->cancelled = true;
        pointer_to<Request>(control.request)->complete = true;
        break;
    case PacketKind::accept: {
        Request& send = *pointer_to<Request>(control.request);
        send.stage = Request::Stage::streaming;
        send.capacity = control.size;
        send.receiver = control.receiver;
        from.sends.push_back(send);
        write_or_block(from);
        break;
    }
    case PacketKind::throttle:
    case PacketKind::resume:
        allow_eager(from, control.header.kind == PacketKind::resume);
        break;
    case PacketKind::credit:
        from.credit += static_cast<int64_t>(control.size);
        break;
    default:
        abort_job(MPI_ERR_INTERN, "a packet from another rank is damaged: look for a stray write");
    }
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

void Engine::keep(Peer& from, const Envelope& envelope, const Offer& offer,
                  const Bytes* data) noexcept {
    void* memory = ::operator new(sizeof(Unmatched) + (data ? data->size() : 0), std::nothrow);
    if (!memory) {
        abort_job(MPI_ERR_NO_MEM, "there is no memory left for a message that awaits its receive");
    }
    auto& message = *new (memory) Unmatched{envelope, &from, data != nullptr, offer};
    if (data) {
        sys::copy(message.data(), data->data(), data->size());
    }
    matcher_.keep(from.queues, message);
    unmatched_bytes_ += footprint(message);
    if (unmatched_bytes_ > unmatched_budget && !std::exchange(from.is_throttled, true)) {
        throttled_.push_back(&from);
        send_control(from, {.header = {PacketKind::throttle, {}}});
    }
}

void Engine::unpack(const Request& receive) {
    receive.staging->unpack(receive.received());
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
    unmatched_bytes_ -= footprint(message);
    ::operator delete(&message);

    for (; !throttled_.empty() && unmatched_bytes_ < unmatched_budget / 2; throttled_.pop_back()) {
        throttled_.back()->is_throttled = false;
        send_control(*throttled_.back(), {.header = {PacketKind::resume, {}}});
    }
}

} // namespace barempi::mpi
