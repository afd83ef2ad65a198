// Lets the sender of a long message copy some of it while the receiver copies the rest. Both claim
// chunks from one counter, so the receiver never waits for a sender that has not begun.
#pragma once

#include "libbase/bytes.h"

#include <algorithm>
#include <atomic>

namespace barempi::channel {

/// Each receiver has one, and uses it for one message at a time.
class alignas(cache_line) SharedCopy {
  public:
    /// The receiver calls this first. It returns the serial number that `work` takes.
    uint32_t begin() {
        const auto serial =
            static_cast<uint32_t>(claims_.load(std::memory_order_relaxed) >> 32) + 1;
        finished_.store(0, std::memory_order_relaxed);
        claims_.store(uint64_t{serial} << 32, std::memory_order_release); // Pairs with `claim`.
        return serial;
    }

    /// Calls `copy(offset, size)` for chunks until none is left. That returns false if it fails.
    template <typename Copy> void work(uint32_t serial, size_t size, Copy copy) {
        const size_t chunk = chunk_size(size);
        while (const auto index = claim(serial, chunk_count(size))) {
            const size_t offset = *index * chunk;
            const bool is_copied = copy(offset, std::min(chunk, size - offset));
            // Release: pairs with `outcome`.
            finished_.fetch_add(is_copied ? 1 : 1 + failure, std::memory_order_release);
        }
    }

    /// Whether all chunks have been copied, or nothing while one is under way.
    std::optional<bool> outcome(size_t size) const {
        const uint64_t finished = finished_.load(std::memory_order_acquire);
        return finished % failure < chunk_count(size) ? std::nullopt
                                                      : std::optional(finished < failure);
    }

  private:
    static constexpr uint64_t failure = uint64_t{1} << 32;

    /// Each takes a system call.
    static size_t chunk_size(size_t size) {
        return std::min(align_up(size / 2 + size % 2, cache_line), 256 * kib);
    }
    static uint64_t chunk_count(size_t size) { return (size - 1) / chunk_size(size) + 1; }

    std::optional<uint32_t> claim(uint32_t serial, uint64_t count) {
        for (uint64_t seen = claims_.load(std::memory_order_relaxed);
             seen >> 32 == serial && static_cast<uint32_t>(seen) < count;) {
            if (claims_.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire,
                                              std::memory_order_relaxed)) {
                return static_cast<uint32_t>(seen);
            }
        }
        return std::nullopt;
    }

    std::atomic<uint64_t> claims_{};   // The serial number, and below it the next chunk.
    std::atomic<uint64_t> finished_{}; // The chunks that failed, and below them all that are over.
};

} // namespace barempi::channel
