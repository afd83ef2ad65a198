// The parts of a collective's buffer, one for each rank.
#pragma once

#include "libbase/bytes.h"
#include "libbase/range_set.h"

#include <algorithm>

namespace barempi::mpi::coll {

using BlockList = std::span<MutableBytes>;

class Blocks {
  public:
    Blocks(BlockList list) : list_(list.data()), count_(static_cast<int>(list.size())) {}
    /// Blocks of one size that follow each other. Only then does a rank know that all others have
    /// blocks of that size too, and may choose an algorithm by it.
    static Blocks even(MutableBytes whole, int count) { return {whole, count}; }

    int count() const { return count_; }
    bool is_even() const { return list_ == nullptr; }
    MutableBytes operator[](int index) const { return list_ ? list_[index] : range(index, 1); }
    size_t total_size() const {
        size_t total = size_ * count_;
        for (const MutableBytes block : BlockList(list_, list_ ? count_ : 0)) {
            total += block.size();
        }
        return total;
    }
    /// Whether each block begins where the one before it ends.
    bool is_contiguous() const {
        const BlockList list(list_, list_ ? count_ : 0);
        return std::ranges::adjacent_find(list, [](Bytes one, Bytes next) {
                   return address_of(one.data()) + one.size() != address_of(next.data());
               }) == list.end();
    }

    /// These two are only for even blocks.
    MutableBytes range(int first, int count) const {
        return {pointer_to(address_ + first * size_), count * size_};
    }
    MutableBytes whole() const { return range(0, count_); }

  private:
    Blocks(MutableBytes whole, int count)
        : count_(count), address_(address_of(whole.data())), size_(whole.size() / count) {}

    MutableBytes* list_ = nullptr;
    int count_;
    uint64_t address_ = 0;
    size_t size_ = 0;
};

/// Like `subspan`, but also for the null memory of a schedule that has failed.
template <typename Byte> std::span<Byte> part_of(std::span<Byte> whole, Range range) {
    return {pointer_to(address_of(whole.data()) + range.begin), range.size()};
}

} // namespace barempi::mpi::coll
