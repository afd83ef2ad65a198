// A lock for liblinux's own data. Without a rival it makes no call to the kernel.
#pragma once

#include "libsys/kernel.h"

namespace barempi::liblinux {

class Mutex {
  public:
    /// Acquire: pairs with `unlock`.
    void lock() {
        uint32_t expected = free;
        if (!state_.compare_exchange_strong(expected, held, std::memory_order_acquire)) {
            while (state_.exchange(awaited, std::memory_order_acquire) != free) {
                sys::kernel::wait({&state_, awaited});
            }
        }
    }

    void unlock() {
        if (state_.exchange(free, std::memory_order_release) == awaited) {
            sys::kernel::wake(state_, 1);
        }
    }

  private:
    static constexpr uint32_t free = 0, held = 1, awaited = 2;
    std::atomic<uint32_t> state_ = free;
};

class Holding {
  public:
    explicit Holding(Mutex& mutex) : mutex_(mutex) { mutex_.lock(); }
    Holding(const Holding&) = delete;
    Holding& operator=(const Holding&) = delete;
    ~Holding() { mutex_.unlock(); }

  private:
    Mutex& mutex_;
};

} // namespace barempi::liblinux
