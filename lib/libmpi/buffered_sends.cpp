#include "libmpi/buffered_sends.h"

#include "libmpi/error.h"

namespace barempi::mpi {

void BufferedSends::attach(MutableBytes buffer) {
    if (buffer_.data()) {
        fail(MPI_ERR_BUFFER, "a buffer is attached already");
    }
    buffer_ = buffer;
}

MutableBytes BufferedSends::detach() {
    for (const Pending& pending : pending_) {
        engine_.wait_for(pending.request);
    }
    forget_completed();
    return std::exchange(buffer_, {});
}

void BufferedSends::forget_completed() {
    pending_.remove_if([&](const Pending& pending) {
        used_ -= pending.request.complete ? pending.copy.size() + MPI_BSEND_OVERHEAD : 0;
        return pending.request.complete;
    });
}

void BufferedSends::send(Peer& to, const Envelope& envelope, Bytes data) {
    const size_t needed = data.size() + MPI_BSEND_OVERHEAD;
    auto has_room = [&] {
        if (used_ + needed > buffer_.size()) {
            forget_completed();
        }
        return used_ + needed <= buffer_.size();
    };
    if (!engine_.test(has_room)) {
        fail(MPI_ERR_BUFFER,
             "the message needs %zu bytes of the attached buffer, which has %zu free", needed,
             buffer_.size() - used_);
    }
    if (engine_.send_at_once(to, envelope, data)) {
        return;
    }
    Pending& pending = pending_.emplace_back(Pending{{data.begin(), data.end()}, {}});
    pending.request = {.envelope = envelope, .data = pending.copy.data(), .capacity = data.size()};
    used_ += needed;
    engine_.start_send(to, pending.request);
}

} // namespace barempi::mpi
