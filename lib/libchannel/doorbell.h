// How the owner of many channels learns which have news, and sleeps when none has.
//
// The owner polls the few sources that it *watches*. When one of those rings, that costs only a
// fence and a read of a cache line that nobody is writing. Any other source sets its *pending* bit,
// and wakes the owner. The two sides each store, fence and load, so one of them always sees the
// other: either the source sees that it is not watched, or the owner's last look finds the record.
#pragma once

#include "libbase/bytes.h"

#include <array>
#include <atomic>

namespace barempi::channel {

class alignas(cache_line) Doorbell {
  public:
    static constexpr unsigned max_sources = 192;
    /// The value of `word()` on which the owner sleeps.
    static constexpr uint32_t asleep = 1;

    /// A source calls this after it has published a record. If it returns true, the source must
    /// wake the sleeper on `word()`.
    [[nodiscard]] bool ring(unsigned source) {
        // Pairs with the fences in `unwatch` and `announce_sleep`.
        std::atomic_thread_fence(std::memory_order_seq_cst);
        if ((watched_[source / 64].load(std::memory_order_relaxed) & bit(source)) != 0) [[likely]] {
            return false;
        }
        // Sequentially consistent: pairs with `announce_sleep` followed by `has_pending`.
        pending_[source / 64].fetch_or(bit(source));
        return word_.load() == asleep && word_.exchange(0) == asleep;
    }

    // Only the doorbell's owner calls the functions below.

    bool has_pending() const {
        return (pending_[0].load(std::memory_order_relaxed) |
                pending_[1].load(std::memory_order_relaxed) |
                pending_[2].load(std::memory_order_relaxed)) != 0;
    }

    /// Clears the pending bits, and calls `visit(source)` for each.
    template <typename Visit> void take_pending(Visit visit) {
        for (unsigned index = 0; index < pending_.size(); index++) {
            if (pending_[index].load(std::memory_order_relaxed) == 0) {
                continue;
            }
            // Acquire: pairs with `ring`, so what the source published is visible.
            uint64_t bits = pending_[index].exchange(0, std::memory_order_acquire);
            for (; bits != 0; bits &= bits - 1) {
                visit(index * 64 + std::countr_zero(bits));
            }
        }
    }

    /// Clears the pending bit of a source that no longer exists.
    void forget(unsigned source) {
        pending_[source / 64].fetch_and(~bit(source), std::memory_order_relaxed);
    }

    void watch(unsigned source) {
        auto& word = watched_[source / 64];
        word.store(word.load(std::memory_order_relaxed) | bit(source), std::memory_order_relaxed);
    }

    /// The source may have published just before this, so the owner must poll its channel once
    /// more.
    void unwatch(unsigned source) {
        auto& word = watched_[source / 64];
        word.store(word.load(std::memory_order_relaxed) & ~bit(source), std::memory_order_relaxed);
        std::atomic_thread_fence(std::memory_order_seq_cst); // Pairs with `ring`.
    }

    /// Stops watching all sources. Before it sleeps, the owner must poll their channels once more,
    /// and check `has_pending`.
    void announce_sleep() {
        for (auto& word : watched_) {
            word.store(0, std::memory_order_relaxed);
        }
        word_.store(asleep, std::memory_order_relaxed);
        std::atomic_thread_fence(std::memory_order_seq_cst); // Pairs with `ring`.
    }

    void end_sleep() { word_.store(0, std::memory_order_relaxed); }

    /// For an owner that watches nothing: calls `sleep()` unless a source has rung since the last
    /// `take_pending`.
    template <typename Sleep> void sleep_unless_pending(Sleep sleep) {
        announce_sleep();
        if (!has_pending()) {
            sleep();
        }
        end_sleep();
    }

    const std::atomic<uint32_t>& word() const { return word_; }

  private:
    static constexpr uint64_t bit(unsigned source) { return uint64_t{1} << (source % 64); }

    std::atomic<uint32_t> word_{};
    std::array<std::atomic<uint64_t>, max_sources / 64> watched_{};
    std::array<std::atomic<uint64_t>, max_sources / 64> pending_{};
};

static_assert(sizeof(Doorbell) == cache_line);

} // namespace barempi::channel
