// A set of addresses kept as sorted, merged ranges in fixed storage. As the set of free addresses,
// it is the allocator of virtual memory for code that has no heap.
#pragma once

#include "libbase/bytes.h"

#include <algorithm>
#include <array>

namespace barempi {

struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;

    constexpr uint64_t size() const { return end - begin; }
    constexpr bool covers(Range other) const { return begin <= other.begin && other.end <= end; }
    constexpr bool overlaps(Range other) const { return begin < other.end && other.begin < end; }
    bool operator==(const Range&) const = default;
};

template <size_t Capacity> class RangeSet {
  public:
    std::span<const Range> ranges() const { return {ranges_.data(), count_}; }

    /// Fails, and changes nothing, if that would take more than `Capacity` ranges.
    [[nodiscard]] bool add(Range range) {
        size_t first = first_ending_from(range.begin);
        size_t last = first;
        for (; last < count_ && ranges_[last].begin <= range.end; last++) {
            range = {std::min(range.begin, ranges_[last].begin),
                     std::max(range.end, ranges_[last].end)};
        }
        return range.size() == 0 || replace(first, last, {&range, 1});
    }

    /// Fails like `add`, which can only happen if `range` would cut one range in two.
    [[nodiscard]] bool remove(Range range) {
        size_t first = first_ending_from(range.begin + 1);
        size_t last = first;
        while (last < count_ && ranges_[last].begin < range.end) {
            last++;
        }
        if (first == last || range.size() == 0) {
            return true;
        }
        std::array<Range, 2> kept;
        size_t count = 0;
        if (ranges_[first].begin < range.begin) {
            kept[count++] = {ranges_[first].begin, range.begin};
        }
        if (range.end < ranges_[last - 1].end) {
            kept[count++] = {range.end, ranges_[last - 1].end};
        }
        return replace(first, last, {kept.data(), count});
    }

    /// Removes and returns the lowest aligned range of `size` addresses.
    std::optional<Range> take(uint64_t size, uint64_t alignment) {
        for (const Range& range : ranges()) {
            uint64_t begin = align_up(range.begin, alignment);
            if (fits(begin, size, range.end) && remove({begin, begin + size})) {
                return Range{begin, begin + size};
            }
        }
        return std::nullopt;
    }

    bool overlaps(Range range) const {
        size_t index = first_ending_from(range.begin + 1);
        return index < count_ && ranges_[index].overlaps(range);
    }

    uint64_t total() const {
        uint64_t sum = 0;
        for (const Range& range : ranges()) {
            sum += range.size();
        }
        return sum;
    }

  private:
    size_t first_ending_from(uint64_t address) const {
        auto all = ranges();
        return std::ranges::lower_bound(all, address, {}, &Range::end) - all.begin();
    }

    bool replace(size_t first, size_t last, std::span<const Range> with) {
        size_t count = count_ - (last - first) + with.size();
        if (count > Capacity) {
            return false;
        }
        Range* at = ranges_.data() + first;
        __builtin_memmove(at + with.size(), ranges_.data() + last, (count_ - last) * sizeof(Range));
        std::ranges::copy(with, at);
        count_ = count;
        return true;
    }

    std::array<Range, Capacity> ranges_{};
    size_t count_ = 0;
};

} // namespace barempi
