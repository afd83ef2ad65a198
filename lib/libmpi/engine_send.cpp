// The sending half of the engine. What finds no room waits in its peer's queues, and every wait
// goes on taking packets, so two ranks with full rings to each other cannot block.
#include "libmpi/engine.h"

namespace barempi::mpi {
namespace {

/// Up to this size, the copy of a parcel counts as bookkeeping.
constexpr size_t small_parcel = 256;

size_t size_of(std::initializer_list<Bytes> parts) {
    size_t size = 0;
    for (const Bytes part : parts) {
        size += part.size();
    }
    return size;
}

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
        progress_once();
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
        Peer& to = *request.peer;
        if (to.watch == Peer::Watch::gone) {
            request.complete = request.cancelled = true;
            return;
        }
        request.stage = Request::Stage::cancelling;
        to.cancelling.push_back(request);
        to.controls.push_back({{PacketKind::cancel, {}}, address_of(&request)});
        watch(to);
        write_or_block(to);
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

void Engine::send_credit(Peer& to) {
    to.credit_is_due = true;
    write_or_block(to);
}

bool Engine::prepare_parcel(const Peer& to, size_t size) noexcept try {
    if (size <= small_parcel) {
        return to.parcels.empty() || !bookkeeping().is_low();
    }
    spare_parcel_.reserve(size);
    return true;
} catch (const std::bad_alloc&) {
    return false;
}

void Engine::send_parcel(Peer& to, std::initializer_list<Bytes> parts) noexcept {
    if (!to.parcels.empty() || !write_parcel(to, parts)) {
        const size_t size = size_of(parts);
        to.parcels.push_back({size > small_parcel ? std::move(spare_parcel_)
                                                  : std::pmr::vector<std::byte>(&bookkeeping())});
        std::pmr::vector<std::byte>& copy = to.parcels.back().bytes;
        copy.reserve(size);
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
        blocked_.push_back(to);
        has_backlog_ = true;
    }
}

/// Peers share the ring to the proxy, so those that have had some of it go to the back.
bool Engine::unblock() {
    bool wrote = false;
    decltype(blocked_) served;
    for (Peer* next = blocked_.first(); next;) {
        Peer& peer = *std::exchange(next, blocked_.after(*next));
        const bool has_written = write_waiting(peer);
        peer.is_blocked = peer.has_waiting();
        if (has_written || !peer.is_blocked) {
            blocked_.remove(peer);
        }
        if (has_written && peer.is_blocked) {
            served.push_back(peer);
        }
        wrote |= has_written;
    }
    while (Peer* peer = served.pop_front()) {
        blocked_.push_back(*peer);
    }
    return wrote;
}

/// Returns whether it wrote anything.
bool Engine::write_waiting(Peer& to) {
    if (to.watch == Peer::Watch::due) {
        watch(to);
    }
    bool wrote = to.credit_is_due && write_credit(to);
    for (; !to.controls.empty(); to.controls.pop_front(), wrote = true) {
        if (!write_control(to, to.controls.front())) {
            return wrote;
        }
    }
    // Sends and parcels take turns at being first to the room that there is.
    const bool wrote_first = to.sends_go_first ? write_sends(to) : write_parcels(to);
    const bool wrote_second = to.sends_go_first ? write_parcels(to) : write_sends(to);
    to.sends_go_first ^= wrote_first;
    return wrote || wrote_first || wrote_second;
}

bool Engine::write_parcels(Peer& to) {
    bool wrote = false;
    for (; !to.parcels.empty() && write_parcel(to, {to.parcels.front().bytes}); wrote = true) {
        to.parcels.pop_front();
    }
    return wrote;
}

/// A peer that keeps up never lets the ring fill, and its throttle must be heard all the same.
bool Engine::write_sends(Peer& to) {
    unsigned written = 0;
    for (; written < sends_per_poll && !to.sends.empty(); written++) {
        Request& send = *to.sends.first();
        if (!(send.stage == Request::Stage::streaming ? write_data(to, send)
                                                      : write_send(to, send))) {
            break;
        }
    }
    return written > 0;
}

bool Engine::write_credit(Peer& to) {
    std::byte* packet = transport_.reserve(to, sizeof to.owed, false);
    if (packet) {
        *reinterpret_cast<Credit*>(packet) =
            std::exchange(to.owed, {.throttles = to.owed.throttles});
        transport_.commit(to, sizeof to.owed);
        to.credit_is_due = false;
    }
    return packet != nullptr;
}

bool Engine::write_control(Peer& to, const Control& control) {
    std::byte* packet = transport_.reserve(to, sizeof control);
    if (packet) {
        *reinterpret_cast<Control*>(packet) = control;
        transport_.commit(to, sizeof control);
    }
    return packet != nullptr;
}

bool Engine::write_parcel(Peer& to, std::initializer_list<Bytes> parts) {
    const size_t size = sizeof(PacketHeader) + size_of(parts);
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
    const size_t cost = eager && !transport_.has_ring(to) ? MessageStore::cost(send.capacity) : 0;
    if (cost > to.promise_left) {
        ask_for_promise(to, cost);
        return false;
    }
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
    to.promise_left -= cost;
    send.stage = Request::Stage::offered;
    if (eager) {
        complete(send);
    }
    return true;
}

void Engine::ask_for_promise(Peer& to, size_t cost) {
    if (std::exchange(to.has_asked, true)) {
        return;
    }
    if (const Control ask{.header = {PacketKind::ask, {}}, .size = cost}; !write_control(to, ask)) {
        to.controls.push_back(ask);
    }
    watch(to);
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
        complete(send);
    }
    return true;
}

} // namespace barempi::mpi
