#include "host/mpirun/terminal/output_writer.h"

#include <cassert>
#include <sys/eventfd.h>
#include <unistd.h>

namespace barempi::host {

OutputWriter::OutputWriter()
    : news_(posix::check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {}

size_t OutputWriter::lane_for(int descriptor) const {
    return descriptor == STDERR_FILENO && !is_joined_ ? 1 : 0;
}

void OutputWriter::write(int descriptor, std::string_view text) {
    constexpr size_t large_piece = 64 * kib;
    Lane& lane = lanes_[lane_for(descriptor)];
    const std::lock_guard lock(mutex_);
    if (lane.queue.empty() || lane.queue.back().descriptor != descriptor ||
        lane.queue.back().text.size() >= large_piece) {
        lane.queue.push_back({descriptor, {}});
        lane.worker.add([this, &lane] { write_first(lane); });
    }
    lane.queue.back().text += text;
    lane.backlog += text.size();
}

size_t OutputWriter::backlog() const {
    const std::lock_guard lock(mutex_);
    return lanes_[0].backlog + lanes_[1].backlog;
}

size_t OutputWriter::backlog(int descriptor) const {
    const std::lock_guard lock(mutex_);
    return lanes_[lane_for(descriptor)].backlog;
}

int OutputWriter::error() const {
    const std::lock_guard lock(mutex_);
    return error_;
}

void OutputWriter::take_news() {
    eventfd_t count = 0;
    eventfd_read(news_.get(), &count);
}

void OutputWriter::write_first(Lane& lane) {
    std::unique_lock lock(mutex_);
    assert(!lane.queue.empty()); // Each piece has a task of its own.
    const Piece piece = std::move(lane.queue.front());
    lane.queue.pop_front();
    lock.unlock();
    int& error = stream_errors_.at(piece.descriptor);
    if (error == 0 && !posix::write_all(piece.descriptor, text_bytes(piece.text))) {
        error = errno;
    }
    lock.lock();
    error_ = error_ != 0 ? error_ : error;
    lane.backlog -= piece.text.size();
    eventfd_write(news_.get(), 1);
}

} // namespace barempi::host
