// The sending half of the engine. What finds no room waits in its peer's queues, and every wait
// goes on taking packets, so two ranks with full rings to each other cannot block.
#include "libmpi/engine.h"

namespace barempi::mpi {
namespace {

bool is_eager(const Peer& to, const Request& send) {
    return send.capacity < to.eager_end && !send.synchronous;
}

} // namespace

void Engine::start_send(Request& send) noexcept {
    Peer& to = *send.peer;
    if (recorder) {
        recorder->note_send(to.process, send.envelope, send.capacity);
    }
    // A rank that only sends gets here once a lap of its ring, and so hears of a throttle in time.
    // An offer goes first, or the peer would wait for it while this rank copies the peer's.
    if (is_eager(to, send)) {
        transport_.poll(*this);
    }
    send.stage = Request::Stage::queued;
    to.sends.push_back(send);
    write_or_block(to);
}

void Engine::cancel(Request& request) noexcept {
    if (request.complete) {
        return;
    }
    if (request.stage == Request::Stage::offered) {
        send_control(*request.peer,
                     {.header = {PacketKind::cancel, {}}, .request = address_of(&request)});
    } else if (request.stage == Request::Stage::queued) {
        request.is_receive
            ? matcher_.withdraw(request.peer ? &request.peer->queues : nullptr, request)
            : request.peer->sends.remove(request);
        request.complete = request.cancelled = true;
    }
}

void Engine::send_control(Peer& to, const Control& control) {
    if (!to.controls.empty() || !write_control(to, control)) {
        to.controls.push_back(control);
        write_or_block(to);
    }
}

void Engine::send_parcel(Peer& to, std::initializer_list<Bytes> parts) noexcept {
    if (!to.parcels.empty() || !write_parcel(to, parts)) {
        std::vector<std::byte>& copy = to.parcels.emplace_back();
        for (const Bytes part : parts) {
            copy.insert(copy.end(), part.begin(), part.end());
        }
        write_or_block(to);
    }
}

void Engine::write_or_block(Peer& to) {
    write_waiting(to);
    if (!to.is_blocked && to.has_waiting()) {
        to.is_blocked = true;
        blocked_.push_back(&to);
        has_backlog_ = true;
    }
}

bool Engine::unblock() {
    bool wrote = false;
    std::erase_if(blocked_, [&](Peer* peer) {
        wrote |= write_waiting(*peer);
        peer->is_blocked = peer->has_waiting();
        return !peer->is_blocked;
    });
    return wrote;
}

/// Returns whether it wrote anything.
bool Engine::write_waiting(Peer& to) {
    bool wrote = false;
    for (; !to.controls.empty(); to.controls.pop_front(), wrote = true) {
        if (!write_control(to, to.controls.front())) {
            return wrote;
        }
    }
    for (; !to.parcels.empty() && write_parcel(to, {to.parcels.front()}); wrote = true) {
        to.parcels.pop_front();
    }
    // A peer that keeps up never lets the ring fill, and its throttle must be heard all the same.
    for (unsigned written = 0; written < sends_per_poll && !to.sends.empty(); written++) {
        Request& send = *to.sends.first();
        if (!(send.stage == Request::Stage::streaming ? write_data(to, send)
                                                      : write_send(to, send))) {
            break;
        }
        wrote = true;
    }
    return wrote;
}

bool Engine::write_control(Peer& to, const Control& control) {
    std::byte* packet =
        transport_.reserve(to, sizeof control, control.header.kind != PacketKind::credit);
    if (packet) {
        *reinterpret_cast<Control*>(packet) = control;
        transport_.commit(to, sizeof control);
    }
    return packet != nullptr;
}

bool Engine::write_parcel(Peer& to, std::initializer_list<Bytes> parts) {
    size_t size = sizeof(PacketHeader);
    for (const Bytes part : parts) {
        size += part.size();
    }
    std::byte* next = transport_.reserve(to, size);
    if (!next) {
        return false;
    }
    if (recorder) {
        recorder->count_bytes(to.process, size - sizeof(PacketHeader));
    }
    write_packet(next, {PacketKind::parcel, {}}, {});
    next += sizeof(PacketHeader);
    for (const Bytes part : parts) {
        sys::copy(next, part.data(), part.size());
        next += part.size();
    }
    transport_.commit(to, size);
    return true;
}

bool Engine::write_send(Peer& to, Request& send) {
    const bool eager = is_eager(to, send);
    const Offer offer{send.capacity, address_of(send.data), address_of(&send)};
    const Bytes body = eager ? Bytes(send.data, send.capacity) : bytes_of(offer);
    const size_t size = sizeof(PacketHeader) + body.size();
    std::byte* packet = transport_.reserve(to, size);
    if (!packet) {
        return false;
    }
    write_packet(packet, {eager ? PacketKind::eager : PacketKind::offer, send.envelope}, body);
    transport_.commit(to, size);
    to.sends.remove(send);
    send.complete = eager;
    send.stage = Request::Stage::offered;
    return true;
}

bool Engine::write_data(Peer& to, Request& send) {
    constexpr size_t prefix = sizeof(PacketHeader) + sizeof send.receiver;
    const size_t piece =
        std::min(send.capacity - send.moved, transport_.largest_packet(to) - prefix);
    std::byte* packet = transport_.reserve(to, prefix + piece);
    if (!packet) {
        return false;
    }
    write_packet(packet, {PacketKind::data, {}}, bytes_of(send.receiver));
    sys::copy(packet + prefix, send.data + send.moved, piece);
    transport_.commit(to, prefix + piece);
    send.moved += piece;
    if (send.moved == send.capacity) {
        to.sends.remove(send);
        send.complete = true;
    }
    return true;
}

} // namespace barempi::mpi
