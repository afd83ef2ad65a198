// Allocates physical memory from a bitmap with one bit for each page. Small runs come from the
// bottom and large pages from the top, so that small runs do not break up large pages. It never
// writes to the memory that it manages.
#pragma once

#include "kernel/address.h"

namespace barempi::kernel {

struct FrameRun {
    Physical first;
    uint64_t size;
};

class FrameAllocator {
  public:
    /// How many words of bitmap cover the addresses below `end`.
    static constexpr uint64_t words_for(Physical end) {
        return align_up(end.value, large_page_size) / page_size / word_bits;
    }

    constexpr FrameAllocator() = default;
    /// `bitmap` is zeroed: nothing is free until it is given with `free`. Its first bit is that of
    /// `base`, which starts a large page.
    explicit FrameAllocator(std::span<uint64_t> bitmap, Physical base = {})
        : free_bits_(bitmap), base_(base) {}

    Range range() const { return {base_.value, base_.value + page_count() * page_size}; }

    /// Allocates the lowest run of free frames, but no more than `size` bytes of it.
    std::optional<FrameRun> allocate_up_to(uint64_t size);
    std::optional<FrameRun> allocate_contiguous(uint64_t size, Physical lowest = {});
    std::optional<FrameRun> allocate_large();
    void free(FrameRun run);

    uint64_t free_pages() const { return free_pages_; }

  private:
    static constexpr uint64_t word_bits = 64;
    static constexpr uint64_t large_pages = large_page_size / page_size;

    uint64_t page_count() const { return free_bits_.size() * word_bits; }
    uint64_t find(bool is_free, uint64_t from, uint64_t limit) const;
    FrameRun claim(uint64_t first, uint64_t count);
    void flip(uint64_t first, uint64_t count);

    std::span<uint64_t> free_bits_;
    Physical base_;
    uint64_t free_pages_ = 0;
    uint64_t lowest_free_ = 0; // No page below it is free.
    uint64_t large_limit_ = 0; // No large page from it on is free.
};

} // namespace barempi::kernel
