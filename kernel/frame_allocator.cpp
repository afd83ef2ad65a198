#include "kernel/frame_allocator.h"

#include "kernel/invariant.h"

namespace barempi::kernel {

std::optional<FrameRun> FrameAllocator::allocate_up_to(uint64_t size) {
    uint64_t first = lowest_free_ = find(true, lowest_free_, page_count());
    if (first == page_count()) {
        return std::nullopt;
    }
    uint64_t end = find(false, first, std::min(first + size / page_size, page_count()));
    return claim(first, end - first);
}

std::optional<FrameRun> FrameAllocator::allocate_contiguous(uint64_t size, Physical lowest) {
    const uint64_t count = size / page_size;
    lowest_free_ = find(true, lowest_free_, page_count());
    uint64_t first =
        std::max(lowest_free_, (std::max(lowest, base_).value - base_.value) / page_size);
    while (fits(first, count, page_count())) {
        uint64_t end = find(false, first, first + count);
        if (end == first + count) {
            return claim(first, count);
        }
        first = find(true, end, page_count());
    }
    return std::nullopt;
}

std::optional<FrameRun> FrameAllocator::allocate_large() {
    while (large_limit_ > 0) {
        uint64_t end = large_limit_;
        large_limit_ -= large_pages;
        if (find(false, large_limit_, end) == end) {
            return claim(large_limit_, large_pages);
        }
    }
    return std::nullopt;
}

void FrameAllocator::free(FrameRun run) {
    uint64_t first = (run.first.value - base_.value) / page_size;
    uint64_t count = run.size / page_size;
    assert_that(run.first.aligned(page_size) && run.size % page_size == 0 &&
                    fits(first, count, page_count()),
                "freed frames are whole pages of RAM");
    assert_that(find(true, first, first + count) == first + count, "no frame is freed twice");
    flip(first, count);
    free_pages_ += count;
    lowest_free_ = std::min(lowest_free_, first);
    large_limit_ = std::max(large_limit_, align_up(first + count, large_pages));
}

/// The first page in [from, limit) that is free, or that is not; `limit` if there is none.
uint64_t FrameAllocator::find(bool is_free, uint64_t from, uint64_t limit) const {
    for (uint64_t page = from; page < limit; page = align_up(page + 1, word_bits)) {
        uint64_t word = free_bits_[page / word_bits];
        uint64_t wanted = (is_free ? word : ~word) >> (page % word_bits);
        if (wanted != 0) {
            return std::min(page + std::countr_zero(wanted), limit);
        }
    }
    return limit;
}

FrameRun FrameAllocator::claim(uint64_t first, uint64_t count) {
    assert_that(find(false, first, first + count) == first + count, "no frame is allocated twice");
    flip(first, count);
    free_pages_ -= count;
    return {base_ + first * page_size, count * page_size};
}

void FrameAllocator::flip(uint64_t first, uint64_t count) {
    while (count > 0) {
        uint64_t bits = std::min(count, word_bits - first % word_bits);
        free_bits_[first / word_bits] ^= UINT64_MAX >> (word_bits - bits) << (first % word_bits);
        first += bits;
        count -= bits;
    }
}

} // namespace barempi::kernel
