// Moving a window's data.
#include "libmpi/one_sided/window.h"

namespace barempi::mpi::one_sided {
namespace {

/// What an origin may have waiting for room, or ask a target to have waiting.
constexpr size_t most_parcels = 64;
constexpr size_t most_awaited_bytes = mib;
constexpr size_t most_awaited_replies = 1024;

/// Other ranks wait for the guard that long.
constexpr size_t shared_batch = 64 * kib;

} // namespace

[[gnu::noinline]] void Window::use_fence(const Target& target) {
    if (fence_ == Fence::closed) {
        fail(MPI_ERR_RMA_SYNC,
             "no epoch is open for rank %d; begin one with a fence, a lock or MPI_Win_start",
             target.rank);
    }
    fence_ = Fence::open;
}

/// Only its owner knows what a dynamic window holds.
[[gnu::noinline]] void Window::check_outside(const Target& target, int64_t displacement,
                                             int64_t low, int64_t high) const {
    if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC && high != low) {
        fail(displacement < 0 ? MPI_ERR_DISP : MPI_ERR_RMA_RANGE,
             "%ld bytes at displacement %ld are outside the window of rank %d, which has %lu bytes "
             "in units of %ld",
             high - low, displacement, target.rank, target.size, target.unit);
    }
}

Request Window::subject(const Target& target, Request::Errand errand) {
    return {
        .envelope = {}, .errand = errand, .peer = &peer_of(target), .comm = communicator->handle};
}

[[gnu::noinline]] void Window::send(Target& target, Order order, Pieces pieces, Bytes data,
                                    Replies::Awaited awaited) {
    Peer& peer = peer_of(target);
    if (const size_t size = sizeof order + pieces.size_bytes() + data.size();
        !pieces.empty() && !communicator->engine().prepare_parcel(peer, size)) {
        throw std::bad_alloc();
    }
    Replies& replies = target.replies;
    order.has_reply |= order.action.fetches;
    order.piece_count = pieces.size();
    order.exposure = target.exposure;
    order.replies = address_of(&replies);
    replies.is_unconfirmed = !order.has_reply;
    if (order.has_reply) {
        replies.awaited_bytes += awaited.room.size();
        replies.awaited.push_back(std::move(awaited));
    }
    communicator->engine().send_parcel(peer, {bytes_of(order), std::as_bytes(pieces), data});
    auto has_room = [&] {
        if (bookkeeping().is_low()) {
            return peer.parcels.empty() && replies.awaited.empty();
        }
        return peer.parcels.size() < most_parcels && replies.awaited_bytes < most_awaited_bytes &&
               replies.awaited.size() < most_awaited_replies;
    };
    if (!has_room()) {
        const Request about = subject(target);
        communicator->engine().wait(has_room, &about);
    }
}

/// The target checks each order, but one that fails must not follow another that has written.
void Window::check_attached(Target& target, const Buffer& place, size_t size, size_t room) {
    in_batches(place, size, 1, room, [&](Pieces pieces, size_t, size_t) {
        send(target, {.kind = Order::Kind::access}, pieces);
    });
    ask_confirmation(target);
    await_replies(target);
    check_refusal(target);
}

[[gnu::noinline]] std::shared_ptr<Arrival> Window::access(Target& target, const Action& action,
                                                          const Buffer& place, size_t size,
                                                          const Buffer& origin,
                                                          const Buffer& result) {
    if (size == 0) {
        return nullptr;
    }
    Engine& engine = communicator->engine();
    const size_t room =
        target.guard ? shared_batch : engine.largest_parcel(peer_of(target)) - sizeof(Order);
    if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC && (place.layout || size > room / 2)) {
        check_attached(target, place, size, room);
    }
    std::optional<Staging> packed;
    if (origin.layout) {
        packed.emplace(origin).pack();
    }
    const Bytes in = packed ? packed->bytes() : origin.bytes();
    auto arrival = action.fetches ? std::make_shared<Arrival>(result, size) : nullptr;

    // A neighbour's private memory can be read, though not written.
    if (flavor_ == MPI_WIN_FLAVOR_CREATE && arrival && !action.is_atomic && !place.layout &&
        engine.transport().pull(peer_of(target), target.base + address_of(place.data),
                                arrival->bytes)) {
        return nullptr;
    }
    const size_t element_size = find_predefined(action.element)->size;
    in_batches(place, size, element_size, room, [&](Pieces pieces, size_t first, size_t count) {
        const Bytes part = action.op == MPI_NO_OP ? Bytes{} : in.subspan(first, count);
        const MutableBytes old = arrival ? arrival->bytes.subspan(first, count) : MutableBytes{};
        if (target.guard) {
            apply(action, target.base, *target.guard, pieces, part, old);
        } else {
            send(target, {.kind = Order::Kind::access, .action = action}, pieces, part,
                 {old, arrival});
        }
    });
    return arrival;
}

} // namespace barempi::mpi::one_sided
