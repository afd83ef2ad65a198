#include "libmpi/rma/operation.h"

#include <cassert>

namespace barempi::mpi::rma {
namespace {

void answer(ActiveMessages& messages, Peer& to, const Operation& operation, Operation::Kind kind,
            Bytes data = {}) {
    const Operation reply{
        .kind = kind, .has_reply = operation.has_reply, .replies = operation.replies};
    messages.send(to, {bytes_of(reply), data});
}

} // namespace

bool take_operation(ActiveMessages& messages, Peer& from, Bytes payload) noexcept {
    const Operation operation = *take<Operation>(payload);
    if (operation.kind == Operation::Kind::reply || operation.kind == Operation::Kind::refusal) {
        pointer_to<Replies>(operation.replies)->take(operation, payload);
    } else if (operation.kind != Operation::Kind::wake) {
        return pointer_to<ExposedMemory>(operation.exposed_memory)
            ->serve(messages, from, operation, payload);
    }
    return true;
}

void ExposedMemory::attach(uint64_t offset, uint64_t size) {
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

void ExposedMemory::detach(uint64_t offset) {
    if (regions_.erase(offset) == 0 && !empty_regions_.extract(offset)) {
        fail(MPI_ERR_BASE, "no attached memory begins at that address");
    }
}

bool ExposedMemory::covers(Piece piece) const {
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

bool ExposedMemory::access(ActiveMessages& messages, Peer& from, const Operation& operation,
                           Bytes rest) {
    const Pieces pieces(reinterpret_cast<const Piece*>(rest.data()), operation.piece_count);
    size_t size = 0;
    for (const Piece piece : pieces) {
        if (!covers(piece)) {
            answer(messages, from, operation, Operation::Kind::refusal);
            return true;
        }
        size += operation.action.fetches ? piece.size : 0;
    }
    try {
        fetched_.resize(size);
    } catch (const std::bad_alloc&) {
        return false;
    }
    if (operation.has_reply && !messages.prepare(from, sizeof operation + size)) {
        return false;
    }
    apply(operation.action, base, *lock, pieces, rest.subspan(pieces.size_bytes()), fetched_);
    if (operation.has_reply) {
        answer(messages, from, operation, Operation::Kind::reply, fetched_);
    }
    return true;
}

bool ExposedMemory::serve(ActiveMessages& messages, Peer& from, const Operation& operation,
                          Bytes rest) {
    if (operation.kind == Operation::Kind::access) {
        return access(messages, from, operation, rest);
    }
    if (operation.kind == Operation::Kind::lock) {
        waiters_.push_back({&from, operation, lock->draw(operation.lock_type)});
    } else {
        lock->release(operation.lock_type);
        answer(messages, from, operation, Operation::Kind::reply);
    }
    for (; !waiters_.empty() &&
           lock->admits(waiters_.front().operation.lock_type, waiters_.front().ticket);
         waiters_.pop_front()) {
        answer(messages, *waiters_.front().peer, waiters_.front().operation,
               Operation::Kind::reply);
    }
    return true;
}

Fetch::Fetch(const Buffer& result, size_t size) : bytes(result.data, size) {
    if (result.layout) {
        bytes = staging_.emplace(result).bytes().first(size);
    }
}

Fetch::~Fetch() {
    if (staging_ && !was_refused) {
        staging_->unpack(bytes.size());
    }
    if (request) {
        request->complete = true;
    }
}

void Replies::take(const Operation& operation, Bytes data) {
    was_refused |= operation.kind == Operation::Kind::refusal;
    if (!operation.has_reply) {
        return;
    }
    assert(!awaited.empty());
    const auto& [room, fetch] = awaited.front();
    sys::copy(room.data(), data.data(), std::min(data.size(), room.size()));
    if (fetch && operation.kind == Operation::Kind::refusal) {
        fetch->was_refused = true;
    }
    awaited_bytes -= room.size();
    awaited.pop_front();
    taken++;
}

} // namespace barempi::mpi::rma
