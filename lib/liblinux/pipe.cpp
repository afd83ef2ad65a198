#include "liblinux/pipe.h"

#include "liblinux/signal_queue.h"

#include <csignal>
#include <linux/poll.h>

namespace barempi::liblinux {

Pipe* Pipe::make() {
    const MutableBytes ring = family->heap.allocate(capacity);
    Pipe* pipe = ring.empty() ? nullptr : family->heap.make<Pipe>(ring);
    if (!pipe && !ring.empty()) {
        family->heap.free(ring);
    }
    return pipe;
}

void Pipe::close(bool is_writer) {
    const LockGuard guard(family->lock);
    (is_writer ? has_writer_ : has_reader_) = false;
    if (!has_reader_ && !has_writer_) {
        family->heap.free(ring_);
        family->heap.destroy(this);
    }
    family->announce();
}

Answer Pipe::try_read(MutableBytes out) {
    const LockGuard guard(family->lock);
    if (size_ == 0 && has_writer_ && !out.empty()) {
        return std::nullopt;
    }
    const size_t size = std::min(size_, out.size());
    const size_t before_wrap = std::min(size, capacity - begin_);
    put(put(out, ring_.subspan(begin_, before_wrap)), ring_.first(size - before_wrap));
    begin_ = (begin_ + size) % capacity;
    size_ -= size;
    family->announce();
    return size;
}

/// Writes nothing unless there is room for `least` bytes.
Answer Pipe::try_write(Bytes bytes, size_t least) {
    const LockGuard guard(family->lock);
    if (!has_reader_) {
        const Thread& self = current_thread();
        signals::post(*self.task, {.number = SIGPIPE, .sender = self.task->id}, self.id);
        return -EPIPE;
    }
    if (capacity - size_ < least) {
        return std::nullopt;
    }
    bytes = bytes.first(std::min(bytes.size(), capacity - size_));
    const size_t end = (begin_ + size_) % capacity;
    const size_t before_wrap = std::min(bytes.size(), capacity - end);
    put(ring_.subspan(end), bytes.first(before_wrap));
    put(ring_, bytes.subspan(before_wrap));
    size_ += bytes.size();
    family->announce();
    return bytes.size();
}

int64_t Pipe::read(MutableBytes out, bool blocks) {
    return wait_unless_signalled([&] { return try_read(out); }, {.blocks = blocks});
}

/// A write of up to PIPE_BUF bytes is never mixed with another.
int64_t Pipe::write(Bytes bytes, bool blocks) {
    const size_t least = bytes.size() <= PIPE_BUF ? bytes.size() : 1;
    int64_t done = 0;
    while (done < std::ssize(bytes)) {
        const int64_t written = wait_unless_signalled(
            [&] { return try_write(bytes.subspan(done), least); }, {.blocks = blocks});
        if (written < 0) {
            return done > 0 ? done : written;
        }
        done += written;
    }
    return done;
}

int Pipe::events(bool is_writer) const {
    const LockGuard guard(family->lock);
    if (is_writer) {
        return (capacity - size_ >= PIPE_BUF ? POLLOUT | POLLWRNORM : 0) |
               (has_reader_ ? 0 : POLLERR);
    }
    return (size_ > 0 ? POLLIN | POLLRDNORM : 0) | (has_writer_ ? 0 : POLLHUP);
}

} // namespace barempi::liblinux
