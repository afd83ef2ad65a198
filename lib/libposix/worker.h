// A thread that does slow things in order, for a program whose main loop must never block.
#pragma once

#include "libposix/descriptor.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace barempi::posix {

class Worker {
  public:
    Worker();
    /// Finishes all that it was given.
    ~Worker();

    void add(std::function<void()> task);

    /// Readable once a task is done. `take_news` resets it.
    int descriptor() const { return news_.get(); }
    void take_news();

  private:
    void run();

    Descriptor news_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::function<void()>> tasks_;
    bool stopping_ = false;
    std::thread thread_; // Started by the first task.
};

} // namespace barempi::posix
