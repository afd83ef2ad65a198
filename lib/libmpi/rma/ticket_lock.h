// The lock of MPI_Win_lock in a window that all its ranks have mapped: first come, first served. It
// lies in their shared memory, which starts as zeros.
#pragma once

#include "libchannel/block.h"
#include "libmpi/rma/operation.h"

namespace barempi::mpi::rma {

/// A ticket counts the earlier exclusive holders in its upper half, and the shared ones in its
/// lower. All of this is sequentially consistent: a waiter marks itself and then looks again, and a
/// holder releases and then reads the marks.
class alignas(cache_line) TicketLock {
  public:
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

  private:
    static uint64_t step(LockType type) {
        return type == LockType::exclusive ? uint64_t{1} << 32 : 1;
    }

    std::atomic<uint64_t> drawn_{};
    std::atomic<uint64_t> released_{};
    std::array<std::atomic<uint64_t>, channel::max_slots / 64> waiting_{};
};

} // namespace barempi::mpi::rma
