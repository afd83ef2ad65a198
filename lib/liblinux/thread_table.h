// A process's threads, found by their TLS pointers: liblinux has no TLS of its own. It is a hash
// table with linear probing, at most half full. Changes need a lock, but a thread that looks for
// itself does not, since no entry ever moves.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

namespace barempi::liblinux {

struct ThreadEntry {
    std::atomic<uint64_t> pointer; ///< The thread's TLS pointer; 0 if this place is free.
    uint32_t id;
    uint32_t index; ///< Says where the rest of the thread's state is.
};

template <size_t Capacity> class ThreadTable {
  public:
    /// Null if the table is full.
    ThreadEntry* add(uint64_t pointer) {
        if (count_ == Capacity) {
            return nullptr;
        }
        size_t probe = 0;
        while (place(pointer, probe).pointer != 0) {
            probe++;
        }
        count_++;
        most_probes_ = std::max(most_probes(), probe + 1);
        place(pointer, probe).pointer = pointer;
        return &place(pointer, probe);
    }

    void remove(ThreadEntry& thread) {
        thread.pointer = 0;
        count_--;
    }

    /// Relaxed: a thread finds only what was written before it started.
    ThreadEntry* find(uint64_t pointer) {
        for (size_t probe = 0; probe < most_probes(); probe++) {
            if (place(pointer, probe).pointer.load(std::memory_order_relaxed) == pointer) {
                return &place(pointer, probe);
            }
        }
        return nullptr;
    }

    /// How many places a search looks at. It is 0 until the first `add`.
    size_t most_probes() const { return most_probes_.load(std::memory_order_relaxed); }
    std::span<const ThreadEntry> places() const { return places_; }

  private:
    static constexpr size_t size = std::bit_ceil(2 * Capacity);

    /// Stacks are evenly spaced, and one multiplication would bunch them at some spacings.
    ThreadEntry& place(uint64_t pointer, size_t probe) {
        constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        const uint64_t mixed = pointer * golden_ratio;
        const uint64_t hash = (mixed ^ mixed >> 32) * golden_ratio >> 32;
        return places_[(hash + probe) % size];
    }

    std::array<ThreadEntry, size> places_{};
    size_t count_ = 0;
    std::atomic<size_t> most_probes_ = 0;
};

} // namespace barempi::liblinux
