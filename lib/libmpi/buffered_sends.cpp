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
    engine_.wait([&] {
        forget_completed();
        return pending_.empty();
    });
    return std::exchange(buffer_, {});
}

void BufferedSends::forget_completed() {
    pending_.remove_if([&](const Pending& pending) {
        used_ -= pending.request.complete ? pending.copy.size() + MPI_BSEND_OVERHEAD : 0;
        return pending.request.complete;
    });
}

void BufferedSends::send(Peer& to, const Envelope& envelope, const Buffer& data) {
    const size_t needed = data.size + MPI_BSEND_OVERHEAD;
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
    if (!data.layout && engine_.send_at_once(to, envelope, data.bytes())) {
        return;
    }
    Pending& pending = pending_.emplace_back(Pending{std::vector<std::byte>(data.size), {}});
    data.pack(pending.copy.data());
    pending.request = {
        .envelope = envelope, .data = pending.copy.data(), .capacity = data.size, .peer = &to};
    used_ += needed;
    engine_.start_send(pending.request);
}

} // namespace barempi::mpi
