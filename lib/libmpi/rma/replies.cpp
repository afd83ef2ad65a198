#include "libmpi/rma/replies.h"

#include <cassert>

namespace barempi::mpi::rma {

Pending::Pending(const Buffer& result, size_t size) : bytes(result.data, size) {
    if (result.layout) {
        bytes = staging_.emplace(result).bytes().first(size);
    }
}

Pending::~Pending() {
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
    const auto& [room, call, cost] = awaited.front();
    sys::copy(room.data(), data.data(), std::min(data.size(), room.size()));
    if (call && operation.kind == Operation::Kind::refusal) {
        call->was_refused = true;
    }
    awaited_bytes -= cost;
    awaited.pop_front();
    taken++;
}

size_t Replies::count_transfers() {
    for (; !transfers.empty() && transfers.front().request.complete; transfers_ended++) {
        transfers.pop_front();
    }
    return transfers.size();
}

} // namespace barempi::mpi::rma
