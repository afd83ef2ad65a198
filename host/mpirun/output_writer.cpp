#include "host/mpirun/output_writer.h"

namespace barempi::host {

void OutputWriter::write(int descriptor, std::string_view text) {
    constexpr size_t large_piece = 64 * kib;
    const std::lock_guard lock(mutex_);
    if (queue_.empty() || queue_.back().descriptor != descriptor ||
        queue_.back().text.size() >= large_piece) {
        queue_.push_back({descriptor, {}});
        worker_.add([this] { write_first(); });
    }
    queue_.back().text += text;
    backlog_ += text.size();
}

size_t OutputWriter::backlog() const {
    const std::lock_guard lock(mutex_);
    return backlog_;
}

int OutputWriter::error() const {
    const std::lock_guard lock(mutex_);
    return error_;
}

void OutputWriter::write_first() {
    std::unique_lock lock(mutex_);
    const Piece piece = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    int& error = stream_errors_.at(piece.descriptor);
    if (error == 0 && !posix::write_all(piece.descriptor, text_bytes(piece.text))) {
        error = errno;
    }
    lock.lock();
    error_ = error_ != 0 ? error_ : error;
    backlog_ -= piece.text.size();
}

} // namespace barempi::host
