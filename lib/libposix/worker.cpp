#include "libposix/worker.h"

#include <sys/eventfd.h>

namespace barempi::posix {

Worker::Worker() : news_(check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {}

Worker::~Worker() {
    if (thread_.joinable()) {
        add([this] { stopping_ = true; });
        thread_.join();
    }
}

void Worker::add(std::function<void()> task) {
    if (!thread_.joinable()) {
        thread_ = std::thread([this] { run(); });
    }
    {
        const std::lock_guard lock(mutex_);
        tasks_.push_back(std::move(task));
    }
    changed_.notify_one();
}

void Worker::take_news() {
    eventfd_t count = 0;
    eventfd_read(news_.get(), &count);
}

void Worker::run() {
    while (!stopping_) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return !tasks_.empty(); });
        const std::function<void()> task = std::move(tasks_.front());
        tasks_.pop_front();
        lock.unlock();
        task();
        eventfd_write(news_.get(), 1);
    }
}

} // namespace barempi::posix
