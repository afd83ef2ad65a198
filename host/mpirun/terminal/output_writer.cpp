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
    enqueue(lanes_[lane_for(descriptor)], descriptor, {}, text);
}

void OutputWriter::write_file(const std::string& path, std::string_view text) {
    enqueue(lanes_.back(), -1, path, text);
}

/// Each piece counts for a byte more than its text, so that an empty one is awaited too.
void OutputWriter::enqueue(Lane& lane, int descriptor, const std::string& path,
                           std::string_view text) {
    constexpr size_t large_piece = 64 * kib;
    const std::lock_guard lock(mutex_);
    if (lane.queue.empty() || lane.queue.back().descriptor != descriptor ||
        lane.queue.back().path != path || lane.queue.back().text.size() >= large_piece) {
        lane.queue.push_back({descriptor, path, {}});
        lane.backlog++;
        lane.worker.add([this, &lane] { write_first(lane); });
    }
    lane.queue.back().text += text;
    lane.backlog += text.size();
}

size_t OutputWriter::backlog() const {
    const std::lock_guard lock(mutex_);
    return lanes_[0].backlog + lanes_[1].backlog + lanes_[2].backlog;
}

size_t OutputWriter::backlog(int descriptor) const {
    const std::lock_guard lock(mutex_);
    return lanes_[lane_for(descriptor)].backlog;
}

int OutputWriter::error() const {
    const std::lock_guard lock(mutex_);
    return error_;
}

std::string OutputWriter::failed_file() const {
    const std::lock_guard lock(mutex_);
    return failed_file_;
}

void OutputWriter::take_news() {
    eventfd_t count = 0;
    eventfd_read(news_.get(), &count);
}

int OutputWriter::write_piece(const Piece& piece) {
    if (piece.descriptor < 0) {
        return files_.append(piece.path, piece.text);
    }
    int& error = stream_errors_.at(piece.descriptor);
    if (error == 0 && !posix::write_all(piece.descriptor, text_bytes(piece.text))) {
        error = errno;
    }
    return error;
}

void OutputWriter::write_first(Lane& lane) {
    std::unique_lock lock(mutex_);
    assert(!lane.queue.empty()); // Each piece has a task of its own.
    const Piece piece = std::move(lane.queue.front());
    lane.queue.pop_front();
    lock.unlock();
    const int error = write_piece(piece);
    lock.lock();
    if (error_ == 0 && error != 0) {
        error_ = error;
        failed_file_ = piece.path;
    }
    lane.backlog -= piece.text.size() + 1;
    eventfd_write(news_.get(), 1);
}

} // namespace barempi::host
