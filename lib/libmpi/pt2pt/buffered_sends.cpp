#include "libmpi/pt2pt/buffered_sends.h"

#include "libmpi/base/caller_abi.h"
#include "libmpi/base/error.h"

namespace barempi::mpi {

void BufferedSends::attach(MutableBytes buffer) {
    if (buffer_.data()) {
        fail(MPI_ERR_BUFFER, "a buffer is attached already");
    }
    buffer_ = buffer;
    overhead_ = caller_abi->bsend_overhead;
}

MutableBytes BufferedSends::detach() {
    flush();
    return std::exchange(buffer_, {});
}

void BufferedSends::flush() {
    while (!pending_.empty()) {
        const Request subject = pending_.front().request; // Another thread may free the original.
        const uint64_t number = pending_.front().number;
        engine_.progress.wait([&] { return pending_.empty() || pending_.front().number != number; },
                              &subject);
    }
    retired_.clear();
}

void BufferedSends::start_flush(Request& request) {
    request.complete = pending_.empty();
    if (!request.complete) {
        flushes_.emplace_back(sends_, &request);
        request.peer = pending_.front().request.peer;
        request.envelope = pending_.front().request.envelope;
    }
}

bool BufferedSends::has_room(size_t size) const {
    return buffer_.data() == MPI_BUFFER_AUTOMATIC || used_ + size <= buffer_.size();
}

void BufferedSends::retire(Pending& sent) noexcept {
    used_ -= sent.copy.size() + overhead_;
    sent.copy = std::vector<std::byte>();
    retired_.splice(retired_.end(), pending_, sent.place);
    const uint64_t oldest = pending_.empty() ? UINT64_MAX : pending_.front().number;
    for (; !flushes_.empty() && flushes_.front().first < oldest; flushes_.pop_front()) {
        flushes_.front().second->complete = true;
    }
}

void BufferedSends::send(Peer& to, const Envelope& envelope, const Buffer& data) {
    const size_t needed = data.size + overhead_;
    retired_.clear();
    if (!engine_.progress.test([&] { return has_room(needed); })) {
        fail(MPI_ERR_BUFFER,
             "the message needs %zu bytes of the attached buffer, which has %zu free", needed,
             buffer_.size() - used_);
    }
    if (!data.layout && engine_.send_at_once(to, envelope, data.bytes())) {
        return;
    }
    Pending& pending = pending_.emplace_back(*this, data.size);
    pending.place = std::prev(pending_.end());
    pending.number = ++sends_;
    data.pack(pending.copy.data());
    pending.request = {.envelope = envelope,
                       .data = pending.copy.data(),
                       .capacity = data.size,
                       .peer = &to,
                       .ops = &pending};
    used_ += needed;
    engine_.start_send(pending.request);
}

} // namespace barempi::mpi
