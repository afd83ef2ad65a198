#include "libmpi/rma/origin.h"

namespace barempi::mpi::rma {
namespace {

/// What an origin may have waiting for room, or ask a target to have waiting.
constexpr size_t most_queued = 64;
constexpr size_t most_awaited_bytes = mib;
constexpr size_t most_awaited_replies = 1024;

/// An accumulate on mapped memory holds the update lock for so many bytes at a time.
constexpr size_t shared_batch = 64 * kib;

} // namespace

Origin::Origin(Communicator& of_window, int flavor)
    : communicator(of_window), engine(of_window.engine()), flavor_(flavor) {
    targets.reserve(communicator.size());
    for (int rank = 0; rank < communicator.size(); rank++) {
        targets.emplace_back(rank, engine.pool);
    }
}

/// Only its owner knows what a dynamic window holds.
[[gnu::noinline]] void Origin::check_outside(const Target& target, int64_t displacement,
                                             int64_t low, int64_t high) const {
    if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC && high != low) {
        fail(displacement < 0 ? MPI_ERR_DISP : MPI_ERR_RMA_RANGE,
             "%ld bytes at displacement %ld are outside the window of rank %d, which has %lu bytes "
             "in units of %ld",
             high - low, displacement, target.rank, target.size, target.unit);
    }
}

Request Origin::about(const Target& target, Request::Subject subject) {
    return {
        .envelope = {}, .subject = subject, .peer = &peer_of(target), .comm = communicator.handle};
}

[[gnu::noinline]] void Origin::send(Target& target, Operation operation, Pieces pieces, Bytes data,
                                    Replies::Awaited awaited) {
    Peer& peer = peer_of(target);
    if (const size_t size = sizeof operation + pieces.size_bytes() + data.size();
        !pieces.empty() && !engine.active_messages.prepare(peer, size)) {
        throw std::bad_alloc();
    }
    Replies& replies = target.replies;
    operation.has_reply |= operation.action.fetches;
    operation.piece_count = pieces.size();
    operation.exposed_memory = target.exposed_memory;
    operation.replies = address_of(&replies);
    replies.is_unconfirmed = !operation.has_reply;
    if (operation.has_reply) {
        replies.awaited_bytes += awaited.room.size();
        replies.awaited.push_back(std::move(awaited));
    }
    engine.active_messages.send(peer, {bytes_of(operation), std::as_bytes(pieces), data});
    auto has_room = [&] {
        if (engine.pool.is_low()) {
            return peer.active_messages.empty() && replies.awaited.empty();
        }
        return peer.active_messages.size() < most_queued &&
               replies.awaited_bytes < most_awaited_bytes &&
               replies.awaited.size() < most_awaited_replies;
    };
    if (!has_room()) {
        const Request waiting = about(target);
        engine.progress.wait(has_room, &waiting);
    }
}

/// The target checks each operation. But an access of several must not be refused halfway, so this
/// has the target check all its pieces first.
void Origin::check_attached(Target& target, const Buffer& place, size_t size, size_t room) {
    in_batches(place, size, 1, room, [&](Pieces pieces, size_t, size_t) {
        send(target, {.kind = Operation::Kind::access}, pieces);
    });
    ask_confirmation(target);
    await_replies(target);
    check_refusal(target);
}

[[gnu::noinline]] std::shared_ptr<Fetch> Origin::access(Target& target, const Action& action,
                                                        const Buffer& place, size_t size,
                                                        const Buffer& origin,
                                                        const Buffer& result) {
    if (size == 0) {
        return nullptr;
    }
    const size_t room = target.is_mapped()
                            ? shared_batch
                            : engine.active_messages.largest(peer_of(target)) - sizeof(Operation);
    if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC && (place.layout || size > room / 2)) {
        check_attached(target, place, size, room);
    }
    std::optional<Staging> packed;
    if (origin.layout) {
        packed.emplace(origin).pack();
    }
    const Bytes in = packed ? packed->bytes() : origin.bytes();
    auto fetch = action.fetches ? std::make_shared<Fetch>(result, size) : nullptr;

    // A neighbour's private memory can be read, though not written.
    if (flavor_ == MPI_WIN_FLAVOR_CREATE && fetch && !action.is_atomic && !place.layout &&
        engine.transport.read(peer_of(target), target.base + address_of(place.data),
                              fetch->bytes)) {
        return nullptr;
    }
    const size_t element_size = find_predefined(action.element)->size;
    in_batches(place, size, element_size, room, [&](Pieces pieces, size_t first, size_t count) {
        const Bytes part = action.op == MPI_NO_OP ? Bytes{} : in.subspan(first, count);
        const MutableBytes old = fetch ? fetch->bytes.subspan(first, count) : MutableBytes{};
        if (target.is_mapped()) {
            apply(action, target.base, *target.lock, pieces, part, old);
        } else {
            send(target, {.kind = Operation::Kind::access, .action = action}, pieces, part,
                 {old, fetch});
        }
    });
    return fetch;
}

/// Any reply confirms all the operations before it.
void Origin::ask_confirmation(Target& target) {
    if (target.replies.is_unconfirmed) {
        send(target, {.kind = Operation::Kind::access, .has_reply = true});
    }
}

void Origin::await_replies(Target& target, Request::Subject subject) {
    if (const Replies& replies = target.replies; !replies.awaited.empty()) {
        const uint64_t due = replies.taken + replies.awaited.size();
        const Request waiting = about(target, subject);
        engine.progress.wait([&] { return replies.taken >= due; }, &waiting);
    }
}

void Origin::complete_all(bool is_local) {
    if (is_all_mapped) {
        return;
    }
    for (Target& target : is_local ? std::span<Target>() : targets) {
        ask_confirmation(target);
    }
    for (Target& target : targets) {
        await_replies(target);
    }
}

void Origin::check_refusal(Target& target) {
    if (std::exchange(target.replies.was_refused, false)) {
        fail(MPI_ERR_RMA_RANGE,
             "an access was to memory that rank %d has not attached to the window", target.rank);
    }
}

void Origin::check_refusals() {
    for (Target& target : flavor_ == MPI_WIN_FLAVOR_DYNAMIC ? targets : std::span<Target>()) {
        check_refusal(target);
    }
}

} // namespace barempi::mpi::rma
