// A MemoryChannel: a single-producer, single-consumer ring of variable-length records.
//
// Only the producer writes the data, and only the consumer writes the feedback, so each side can
// have the other's half read-only. Neither trusts what it reads there. A record starts on a cache
// line with a stamp that depends on its position. The consumer polls that stamp, so a short record
// costs one cache miss, and the producer looks at the feedback only when it runs out of credit.
#pragma once

#include "libbase/bytes.h"
#include "sys_arch.h"

#include <algorithm>
#include <atomic>

namespace barempi::channel {

struct alignas(cache_line) Feedback {
    std::atomic<uint64_t> consumed; ///< How many bytes the consumer has taken since the start.
};

namespace detail {

// A record's header has its stamp in the lower half, and its size in the upper half.
constexpr size_t header_size = sizeof(uint64_t);
// A header with this size says that the next record is at the start of the ring.
constexpr uint32_t skip_to_start = UINT32_MAX;

constexpr uint32_t stamp_for(uint64_t position) {
    return static_cast<uint32_t>(position / cache_line) + 1;
}

constexpr size_t footprint(size_t size) {
    return align_up(header_size + size, cache_line);
}

inline std::atomic_ref<uint64_t> header_at(const std::byte* at) {
    return std::atomic_ref(*reinterpret_cast<uint64_t*>(const_cast<std::byte*>(at)));
}

} // namespace detail

/// With its header, a record takes at most a quarter of the ring.
constexpr size_t largest_record(size_t capacity) {
    return capacity / 4 - detail::header_size;
}

class Producer {
  public:
    constexpr Producer() = default;
    /// `data` is zeroed, and its size a power of two.
    Producer(MutableBytes data, const Feedback& feedback)
        : data_(data.data()), capacity_(data.size()), limit_(data.size()), feedback_(&feedback) {}

    /// Returns room for a record of 1 to `largest_record` bytes, without reading the feedback. It
    /// returns null if the credit, which is the free space that the last feedback showed, is too
    /// small.
    std::byte* reserve_on_credit(size_t size) {
        const size_t needed = detail::footprint(size);
        const size_t left_in_lap = capacity_ - offset(position_);
        if (needed > left_in_lap) [[unlikely]] {
            if (position_ + left_in_lap + needed > limit_) {
                return nullptr;
            }
            publish(detail::skip_to_start, left_in_lap);
        } else if (position_ + needed > limit_) [[unlikely]] {
            return nullptr;
        }
        return data_ + offset(position_) + detail::header_size;
    }

    /// Like `reserve_on_credit`, but renews the credit if necessary. Null means that the ring is
    /// full, and then the consumer will ring the producer's doorbell when it has made room.
    std::byte* reserve(size_t size) {
        if (std::byte* room = reserve_on_credit(size)) {
            return room;
        }
        // Acquire: pairs with Consumer::pop, whose reads of the data end before we overwrite it.
        limit_ =
            std::min(feedback_->consumed.load(std::memory_order_acquire), position_) + capacity_;
        return reserve_on_credit(size);
    }

    /// Publishes the reserved record, which may have turned out shorter.
    void commit(size_t size) { publish(static_cast<uint32_t>(size), detail::footprint(size)); }

    /// Writes one record of two parts, unless the ring is full.
    [[nodiscard]] bool push(Bytes head, Bytes tail = {}) {
        const size_t size = head.size() + tail.size();
        std::byte* room = reserve(size);
        if (room) {
            put(put({room, size}, head), tail);
            commit(size);
        }
        return room != nullptr;
    }

  private:
    size_t offset(uint64_t position) const { return position & (capacity_ - 1); }

    void publish(uint32_t size, size_t footprint) {
        const uint64_t next = position_ + footprint;
        // The consumer will next poll the header after this record. Old payload there could happen
        // to look like a valid stamp, and is spoiled if it does.
        auto next_header = detail::header_at(data_ + offset(next));
        if (static_cast<uint32_t>(next_header.load(std::memory_order_relaxed)) ==
            detail::stamp_for(next)) [[unlikely]] {
            next_header.store(~detail::stamp_for(next), std::memory_order_relaxed);
        }
        // Release: pairs with Consumer::peek.
        detail::header_at(data_ + offset(position_))
            .store(uint64_t{size} << 32 | detail::stamp_for(position_), std::memory_order_release);
        position_ = next;
        // The consumer has had the lines ahead since the last lap, and each short record would wait
        // to get one back. From 1 to 16 lines ahead, 2 gave the highest rate.
        sys::arch::prefetch_for_writing(data_ + offset(next + 2 * cache_line));
    }

    std::byte* data_ = nullptr;
    size_t capacity_ = 0;
    uint64_t position_ = 0;
    uint64_t limit_ = 0;
    const Feedback* feedback_ = nullptr;
};

class Consumer {
  public:
    constexpr Consumer() = default;
    Consumer(Bytes data, Feedback& feedback)
        : data_(data.data()), capacity_(data.size()), feedback_(&feedback) {}

    /// Returns the next record, or an empty span. The record always lies within the ring, even if
    /// the producer lies, and stays valid until `pop`.
    Bytes peek() {
        for (;;) {
            const size_t offset = position_ & (capacity_ - 1);
            // Acquire: pairs with Producer::publish.
            const uint64_t header =
                detail::header_at(data_ + offset).load(std::memory_order_acquire);
            if (static_cast<uint32_t>(header) != detail::stamp_for(position_)) {
                return {};
            }
            const size_t size = header >> 32;
            if (size - 1 < largest_record(capacity_) &&
                detail::footprint(size) <= capacity_ - offset) [[likely]] {
                return {data_ + offset + detail::header_size, size};
            }
            if (size != detail::skip_to_start || offset == 0) {
                corrupt_ = true;
                return {};
            }
            position_ += capacity_ - offset;
        }
    }

    /// Drops the record that `peek` gave. Returns whether to ring the producer's doorbell, which
    /// happens once for each quarter of the ring. A producer is blocked only if more than half of
    /// the ring is full, so it is always woken.
    [[nodiscard]] bool pop(Bytes record) {
        position_ += detail::footprint(record.size());
        // Release: pairs with Producer::reserve.
        feedback_->consumed.store(position_, std::memory_order_release);
        if (position_ < next_report_) [[likely]] {
            return false;
        }
        next_report_ = position_ + capacity_ / 4;
        return true;
    }

    /// Whether the producer has written an invalid header, after which `peek` finds no more
    /// records.
    bool corrupt() const { return corrupt_; }

  private:
    const std::byte* data_ = nullptr;
    size_t capacity_ = 0;
    uint64_t position_ = 0;
    uint64_t next_report_ = capacity_ / 4;
    Feedback* feedback_ = nullptr;
    bool corrupt_ = false;
};

} // namespace barempi::channel
