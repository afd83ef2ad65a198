#include "libmpi/rma/origin.h"

#include "libmpi/coll/internal.h"
#include "libmpi/pt2pt/rendezvous.h"

namespace barempi::mpi::rma {
namespace {

/// What an origin may have waiting for room, or ask a target to have waiting.
constexpr size_t most_queued = 64;
constexpr size_t most_awaited_bytes = 512 * kib;
constexpr size_t most_awaited_replies = 1024;
constexpr size_t most_transfers = 64;
/// A proxy gives no credit, so its replies have to limit what is on the way to it.
constexpr size_t most_unconfirmed_bytes = most_awaited_bytes / 4;

/// An accumulate on mapped memory holds the update lock for so many bytes at a time.
constexpr size_t shared_batch = 64 * kib;

/// A job may have native ranks beside those on nodes, and their proxy cannot reach them.
bool have_proxies(Communicator& ranks) {
    return ranks.nodes().count() > 1 &&
           coll::range_of(ranks, ranks.engine().transport.proxy_moves_data() ? 1 : 0).least > 0;
}

} // namespace

Origin::Origin(Communicator& of_window, int flavor)
    : communicator(of_window), engine(of_window.engine()), targets(of_window.size(), engine.pool),
      uses_proxies(have_proxies(of_window)), flavor_(flavor) {}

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
    const size_t size = sizeof operation + pieces.size_bytes() + data.size();
    if (!uses_proxies && !pieces.empty() && !engine.active_messages.prepare(peer, size)) {
        throw std::bad_alloc();
    }
    Replies& replies = target.replies;
    operation.has_reply |= operation.action.fetches ||
                           (uses_proxies && replies.unconfirmed_bytes >= most_unconfirmed_bytes);
    operation.piece_count = pieces.size();
    operation.window = communicator.context;
    operation.replies = address_of(&replies);
    const std::initializer_list<Bytes> parts{bytes_of(operation), std::as_bytes(pieces), data};
    // Threads must await their replies in the order in which they have sent.
    auto note_sent = [&] {
        replies.unconfirmed_bytes += size;
        if (operation.has_reply) {
            const size_t confirmed = std::exchange(replies.unconfirmed_bytes, 0);
            awaited.cost = awaited.room.size() + (uses_proxies ? confirmed : 0);
            replies.awaited_bytes += awaited.cost;
            replies.awaited.push_back(std::move(awaited));
        }
        return true;
    };
    if (uses_proxies) {
        engine.progress.wait_to([&] {
            return engine.active_messages.try_send_to_proxy_of(peer, parts) && note_sent();
        });
    } else {
        note_sent();
        engine.active_messages.send(peer, parts);
    }
    await_room(target);
}

void Origin::await_room(Target& target) {
    const Peer& peer = peer_of(target);
    Replies& replies = target.replies;
    auto has_room = [&] {
        if (engine.pool.is_low()) {
            return peer.active_messages.empty() && replies.awaited.empty() &&
                   replies.count_transfers() == 0;
        }
        return peer.active_messages.size() < most_queued &&
               replies.awaited_bytes < most_awaited_bytes &&
               replies.awaited.size() < most_awaited_replies &&
               replies.count_transfers() < most_transfers;
    };
    if (!has_room()) {
        const Request waiting = about(target);
        engine.progress.wait(has_room, &waiting);
    }
}

/// It takes the path of a long message (libchannel/transfer.h). For a put the target's proxy reads
/// this rank's buffer, and for a get this rank reads the window.
void Origin::transfer(Target& target, uint64_t offset, Bytes local, bool is_get,
                      std::shared_ptr<Pending> call) {
    Peer& peer = peer_of(target);
    rendezvous::touch_ends(local);
    Transfer& transfer = target.replies.transfers.emplace_back();
    transfer.call = std::move(call);
    transfer.request = {.envelope = {},
                        .is_receive = is_get,
                        .stage = Request::Stage::streaming,
                        .peer = &peer,
                        .ops = &transfer};
    const uint64_t request = address_of(&transfer.request);
    const uint64_t address = address_of(local.data());
    const uint64_t number = ++peer.offers;
    const uint64_t window = communicator.context;
    const size_t size = local.size();
    if (is_get) {
        engine.writer.send_read(
            peer,
            {{size, offset, 0, number | channel::Offer::of_get, window}, address, size, request});
    } else {
        const Operation put{.kind = Operation::Kind::put, .window = window};
        const channel::Read read{{size, address, request, number}, offset, size};
        engine.progress.wait_to([&] {
            return engine.active_messages.try_send_to_proxy_of(peer,
                                                               {bytes_of(put), bytes_of(read)});
        });
    }
    await_room(target);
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

[[gnu::noinline]] std::shared_ptr<Pending> Origin::access(Target& target, const Action& action,
                                                          const Buffer& place, size_t size,
                                                          const Buffer& origin,
                                                          const Buffer& result) {
    if (size == 0) {
        return nullptr;
    }
    const size_t room = target.is_mapped() ? shared_batch
                        : uses_proxies
                            ? FlowControl::largest_remote_eager
                            : engine.active_messages.largest(peer_of(target)) - sizeof(Operation);
    if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC && (place.layout || size > room / 2)) {
        check_attached(target, place, size, room);
    }
    std::optional<Staging> packed;
    if (origin.layout) {
        packed.emplace(origin).pack();
    }
    const Bytes in = packed ? packed->bytes() : origin.bytes();
    auto fetch = action.fetches ? std::make_shared<Pending>(result, size) : nullptr;

    // A neighbour's private memory can be read, though not written.
    if (flavor_ == MPI_WIN_FLAVOR_CREATE && fetch && !action.is_atomic && !place.layout &&
        engine.transport.read(peer_of(target), target.base + address_of(place.data),
                              fetch->bytes)) {
        return nullptr;
    }
    if (uses_proxies && size > room && !action.is_atomic && !place.layout && !origin.layout &&
        engine.transport.moves_data(peer_of(target))) {
        auto call = fetch ? fetch : std::make_shared<Pending>(Buffer{}, 0);
        transfer(target, address_of(place.data), fetch ? fetch->bytes : in.first(size),
                 fetch != nullptr, call);
        return call;
    }
    const size_t element_size = find_predefined(action.element)->size;
    in_batches(place, size, element_size, room, [&](Pieces pieces, size_t first, size_t count) {
        const Bytes part = action.op == MPI_NO_OP ? Bytes{} : in.subspan(first, count);
        const MutableBytes old = fetch ? fetch->bytes.subspan(first, count) : MutableBytes{};
        if (target.is_mapped()) {
            apply(action, target.base, *target.update_lock, pieces, part, old);
        } else {
            send(target, {.kind = Operation::Kind::access, .action = action}, pieces, part,
                 {old, fetch});
        }
    });
    return fetch;
}

/// Any reply confirms all the operations before it.
void Origin::ask_confirmation(Target& target) {
    if (target.replies.unconfirmed_bytes > 0) {
        send(target, {.kind = Operation::Kind::access, .has_reply = true});
    }
}

void Origin::await_transfers(Target& target) {
    if (Replies& replies = target.replies; replies.count_transfers() > 0) {
        const uint64_t due = replies.transfers_ended + replies.transfers.size();
        const Request waiting = about(target);
        engine.progress.wait(
            [&] { return replies.count_transfers() == 0 || replies.transfers_ended >= due; },
            &waiting);
    }
}

void Origin::await_replies(Target& target, Request::Subject subject) {
    await_transfers(target);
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
    if (!is_local) {
        for (auto& [rank, target] : targets.used) {
            ask_confirmation(target);
        }
    }
    for (auto& [rank, target] : targets.used) {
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
    if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC) {
        for (auto& [rank, target] : targets.used) {
            check_refusal(target);
        }
    }
}

} // namespace barempi::mpi::rma
