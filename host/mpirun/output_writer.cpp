#include "host/mpirun/output_writer.h"

#include <array>
#include <sys/eventfd.h>

namespace barempi::host {

OutputWriter::OutputWriter()
    : news_(posix::check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      thread_([this] { run(); }) {}

OutputWriter::~OutputWriter() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

void OutputWriter::write(int descriptor, std::string_view text) {
    constexpr size_t large_piece = 64 * kib;
    {
        const std::lock_guard lock(mutex_);
        if (queue_.empty() || queue_.back().descriptor != descriptor ||
            queue_.back().text.size() >= large_piece) {
            queue_.push_back({descriptor, {}});
        }
        queue_.back().text += text;
        backlog_ += text.size();
    }
    changed_.notify_one();
}

size_t OutputWriter::backlog() const {
    const std::lock_guard lock(mutex_);
    return backlog_;
}

int OutputWriter::error() const {
    const std::lock_guard lock(mutex_);
    return error_;
}

void OutputWriter::take_news() {
    eventfd_t count = 0;
    eventfd_read(news_.get(), &count);
}

void OutputWriter::run() {
    std::array<int, 3> errors{};
    std::unique_lock lock(mutex_);
    for (;;) {
        changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
        if (queue_.empty()) {
            return;
        }
        const Piece piece = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        int& error = errors.at(piece.descriptor);
        if (error == 0 && !posix::write_all(piece.descriptor, text_bytes(piece.text))) {
            error = errno;
        }
        lock.lock();
        error_ = error_ != 0 ? error_ : error;
        backlog_ -= piece.text.size();
        eventfd_write(news_.get(), 1);
    }
}

} // namespace barempi::host
