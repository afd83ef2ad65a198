// Memory that all the processes of a rank have at the same address. It grows by segments from the
// proxy, and never shrinks. Sizes are rounded up to powers of two, and each has a free list.
#pragma once

#include "liblinux/mutex.h"

#include <new>

namespace barempi::liblinux {

class SharedHeap {
  public:
    static constexpr size_t largest = 4 * mib;

    explicit SharedHeap(MutableBytes room) : room_(room) {}

    /// The memory is aligned to a cache line, and not zeroed. It is empty if there is none.
    MutableBytes allocate(size_t size);
    void free(MutableBytes memory);

    template <typename T, typename... Arguments> T* make(Arguments... arguments) {
        const MutableBytes memory = allocate(sizeof(T));
        return memory.empty() ? nullptr : new (memory.data()) T{arguments...};
    }

    template <typename T> void destroy(T* object) {
        free({reinterpret_cast<std::byte*>(object), sizeof(T)});
    }

  private:
    struct FreeBlock {
        FreeBlock* next;
    };

    static size_t rounded(size_t size) { return std::bit_ceil(std::max(size, cache_line)); }
    FreeBlock*& list_for(size_t size) { return free_[std::countr_zero(rounded(size))]; }
    bool grow(size_t size);

    Mutex lock_;
    std::array<FreeBlock*, std::countr_zero(largest) + 1> free_{};
    MutableBytes room_;
    size_t next_growth_ = 256 * kib;
};

} // namespace barempi::liblinux
