// The two locks of one rank's part of a window. Where neighbours share the window, this is in the
// shared memory, which starts as zeros.
#pragma once

#include "libchannel/block.h"
#include "libplatform/platform.h"

namespace barempi::mpi::rma {

enum class LockType : uint8_t { none, shared, exclusive };

class alignas(cache_line) WindowLock {
  public:
    // The lock of MPI_Win_lock is a ticket lock: first come, first served. A ticket counts the
    // earlier exclusive holders in its upper half, and the shared ones in its lower. All of these
    // are sequentially consistent: a waiter marks itself and then looks again, and a holder
    // releases and then reads the marks.

    uint64_t draw(LockType type) { return drawn_.fetch_add(step(type)); }
    bool admits(LockType type, uint64_t ticket) const {
        const uint64_t released = released_.load();
        return type == LockType::exclusive ? released == ticket : released >> 32 == ticket >> 32;
    }
    void release(LockType type) { released_.fetch_add(step(type)); }

    void toggle_waiting(int rank) { waiting_[rank / 64].fetch_xor(uint64_t{1} << (rank % 64)); }
    template <typename Visit> void for_each_waiting(Visit visit) const {
        for (size_t word = 0; word < waiting_.size(); word++) {
            for (uint64_t bits = waiting_[word].load(); bits != 0; bits &= bits - 1) {
                visit(static_cast<int>(word * 64 + std::countr_zero(bits)));
            }
        }
    }

    // The update lock is a spin lock that makes accumulates atomic, whatever their type and size.
    // It is held for one batch.

    void begin_update() {
        // Acquire: pairs with `end_update`.
        while (is_updating_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
            sys::yield();
        }
    }
    void end_update() { is_updating_.store(false, std::memory_order_release); }

  private:
    static uint64_t step(LockType type) {
        return type == LockType::exclusive ? uint64_t{1} << 32 : 1;
    }

    std::atomic<uint64_t> drawn_{};
    std::atomic<uint64_t> released_{};
    std::array<std::atomic<uint64_t>, channel::max_slots / 64> waiting_{};
    std::atomic<bool> is_updating_{};
};

} // namespace barempi::mpi::rma
