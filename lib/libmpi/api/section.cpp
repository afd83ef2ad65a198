#include "libmpi/api/section.h"

namespace barempi::mpi::api {
namespace {

constexpr uintptr_t first_address = 16;

DatatypePointer type_of(std::vector<Run> runs) {
    return std::make_shared<Datatype>(Layout::of(std::move(runs)));
}

DatatypePointer byte_type() {
    return find_predefined(MPI_BYTE)->shared_from_this();
}

} // namespace

Section::Section(void* base, int64_t element_size, std::span<const Dimension> dimensions)
    : base_(base), address_(outer_ ? outer_->address_ + 1 : first_address),
      levels_{type_of({{0, element_size, byte_type()}})} {
    for (const auto [count, stride] : dimensions) {
        levels_.push_back(type_of({{0, 1, levels_.back(), count, stride}}));
        strides_.push_back(stride);
    }
    innermost = this;
}

Section* Section::at(const void* address) {
    Section* section = innermost;
    while (section && section->address() != address) {
        section = section->outer_;
    }
    return section;
}

Buffer Section::part(const Buffer& data) {
    if (data.size == 0) {
        return {};
    }
    std::vector<Run> runs;
    data.for_each_block([&](uint64_t first, size_t size) {
        if (!fits(first, size, levels_.back()->size)) {
            fail(MPI_ERR_COUNT, "the data reaches beyond the %ld bytes of its array section",
                 levels_.back()->size);
        }
        add_runs(runs, strides_.size(), 0, {first, first + size});
        return true;
    });
    return Buffer::of(base_, 1, *parts_.emplace_back(type_of(std::move(runs))));
}

/// Adds those bytes of the block of that level which lies at `offset`. Whole blocks of the level
/// below make one run, so only the two ends go deeper.
// NOLINTNEXTLINE(misc-no-recursion): an array has at most 15 dimensions.
void Section::add_runs(std::vector<Run>& runs, size_t level, int64_t offset, Range bytes) const {
    auto first = static_cast<int64_t>(bytes.begin);
    const auto end = static_cast<int64_t>(bytes.end);
    if (level == 0) {
        runs.push_back({offset + first, end - first, byte_type()});
        return;
    }
    const DatatypePointer& block = levels_[level - 1];
    const int64_t stride = strides_[level - 1];
    while (first < end) {
        const int64_t place = offset + first / block->size * stride;
        const int64_t within = first % block->size;
        if (const int64_t count = (end - first) / block->size; within == 0 && count > 0) {
            runs.push_back({place, 1, block, count, stride});
            first += count * block->size;
        } else {
            const int64_t size = std::min(end - first, block->size - within);
            add_runs(runs, level - 1, place,
                     {static_cast<uint64_t>(within), static_cast<uint64_t>(within + size)});
            first += size;
        }
    }
}

} // namespace barempi::mpi::api
