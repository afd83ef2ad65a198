#include "libmpi/one_sided/orders.h"

namespace barempi::mpi::one_sided {
namespace {

void answer(Engine& engine, Peer& to, const Order& order, Order::Kind kind, Bytes data = {}) {
    const Order reply{.kind = kind, .has_reply = order.has_reply, .replies = order.replies};
    engine.send_parcel(to, {bytes_of(reply), data});
}

} // namespace

bool take_order(Engine& engine, Peer& from, Bytes parcel) noexcept {
    const Order order = *take<Order>(parcel);
    if (order.kind == Order::Kind::reply || order.kind == Order::Kind::refusal) {
        pointer_to<Replies>(order.replies)->take(order, parcel);
    } else if (order.kind != Order::Kind::wake) {
        return pointer_to<Exposure>(order.exposure)->serve(engine, from, order, parcel);
    }
    return true;
}

void Exposure::attach(uint64_t offset, uint64_t size) {
    if (size == 0) {
        empty_regions_.insert(offset);
        return;
    }
    const auto after = regions_.lower_bound(offset + size);
    if (after != regions_.begin() && std::prev(after)->second > offset) {
        fail(MPI_ERR_RMA_ATTACH, "the memory overlaps some that is attached already");
    }
    regions_[offset] = offset + size;
}

void Exposure::detach(uint64_t offset) {
    if (regions_.erase(offset) == 0 && !empty_regions_.extract(offset)) {
        fail(MPI_ERR_BASE, "no attached memory begins at that address");
    }
}

bool Exposure::covers(Piece piece) const {
    auto region = regions_.upper_bound(piece.offset);
    if (region == regions_.begin()) {
        return false;
    }
    uint64_t end = std::prev(region)->second;
    for (; !fits(piece.offset, piece.size, end) && region != regions_.end() && region->first == end;
         ++region) {
        end = region->second;
    }
    return fits(piece.offset, piece.size, end);
}

bool Exposure::access(Engine& engine, Peer& from, const Order& order, Bytes rest) {
    const Pieces pieces(reinterpret_cast<const Piece*>(rest.data()), order.piece_count);
    size_t size = 0;
    for (const Piece piece : pieces) {
        if (!covers(piece)) {
            answer(engine, from, order, Order::Kind::refusal);
            return true;
        }
        size += order.action.fetches ? piece.size : 0;
    }
    try {
        fetched_.resize(size);
    } catch (const std::bad_alloc&) {
        return false;
    }
    if (order.has_reply && !engine.prepare_parcel(from, sizeof order + size)) {
        return false;
    }
    apply(order.action, base, *guard, pieces, rest.subspan(pieces.size_bytes()), fetched_);
    if (order.has_reply) {
        answer(engine, from, order, Order::Kind::reply, fetched_);
    }
    return true;
}

bool Exposure::serve(Engine& engine, Peer& from, const Order& order, Bytes rest) {
    if (order.kind == Order::Kind::access) {
        return access(engine, from, order, rest);
    }
    if (order.kind == Order::Kind::lock) {
        waiters_.push_back({&from, order, guard->draw(order.hold)});
    } else {
        guard->release(order.hold);
        answer(engine, from, order, Order::Kind::reply);
    }
    for (; !waiters_.empty() && guard->admits(waiters_.front().order.hold, waiters_.front().ticket);
         waiters_.pop_front()) {
        answer(engine, *waiters_.front().peer, waiters_.front().order, Order::Kind::reply);
    }
    return true;
}

Arrival::Arrival(const Buffer& result, size_t size) : bytes(result.data, size) {
    if (result.layout) {
        bytes = staging_.emplace(result).bytes().first(size);
    }
}

Arrival::~Arrival() {
    if (staging_ && !was_refused) {
        staging_->unpack(bytes.size());
    }
    if (request) {
        request->complete = true;
    }
}

void Replies::take(const Order& order, Bytes data) {
    was_refused |= order.kind == Order::Kind::refusal;
    if (!order.has_reply) {
        return;
    }
    const auto& [room, arrival] = awaited.front();
    sys::copy(room.data(), data.data(), std::min(data.size(), room.size()));
    if (arrival && order.kind == Order::Kind::refusal) {
        arrival->was_refused = true;
    }
    awaited_bytes -= room.size();
    awaited.pop_front();
    taken++;
}

} // namespace barempi::mpi::one_sided
