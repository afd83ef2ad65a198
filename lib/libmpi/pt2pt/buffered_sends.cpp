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
    engine_.progress.wait([&] {
        while (forget_first_if_complete()) {
        }
        return pending_.empty();
    });
    return std::exchange(buffer_, {});
}

bool BufferedSends::forget_first_if_complete() {
    if (pending_.empty() || !pending_.front().request.complete) {
        return false;
    }
    used_ -= pending_.front().copy.size() + overhead_;
    pending_.pop_front();
    return true;
}

/// It stops as soon as there is room, and moves the sends that it passes to the back. So a message
/// that stays pending for long is not looked at again for each of the others.
bool BufferedSends::make_room(size_t size) {
    auto has_room = [&] { return used_ + size <= buffer_.size(); };
    for (size_t left = pending_.size(); left > 0 && !has_room(); left--) {
        if (!forget_first_if_complete()) {
            pending_.splice(pending_.end(), pending_, pending_.begin());
        }
    }
    return has_room();
}

void BufferedSends::send(Peer& to, const Envelope& envelope, const Buffer& data) {
    const size_t needed = data.size + overhead_;
    if (used_ + needed > buffer_.size()) {
        engine_.progress.catch_up(); // Otherwise `make_room` would search long for a complete send.
    }
    if (!engine_.progress.test([&] { return make_room(needed); })) {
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
