// A lock for liblinux's own data. It calls the kernel only if it is contended.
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

class LockGuard {
  public:
    explicit LockGuard(Mutex& mutex) : mutex_(mutex) { mutex_.lock(); }
    LockGuard(const LockGuard&) = delete;
    LockGuard& operator=(const LockGuard&) = delete;
    ~LockGuard() { mutex_.unlock(); }

  private:
    Mutex& mutex_;
};

} // namespace barempi::liblinux
