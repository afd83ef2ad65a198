#include "libmpi/base/arena.h"

#include <cassert>

namespace barempi::mpi {

Arena::Arena(size_t size)
    : memory_(std::make_unique_for_overwrite<std::byte[]>(size)),
      whole_{address_of(memory_.get()), address_of(memory_.get()) + size} {
    (void)free_.add(whole_);
}

void* Arena::take(size_t size) {
    const auto range = free_.take(align_up(size, alignment), alignment);
    used_ += range ? range->size() : 0;
    return range ? pointer_to(range->begin) : nullptr;
}

/// If the free list is full, the piece stays out of use until the whole arena is free again.
void Arena::give_back(void* memory, size_t size) {
    const Range range{address_of(memory), address_of(memory) + align_up(size, alignment)};
    assert(whole_.covers(range) && range.size() <= used_);
    used_ -= range.size();
    (void)free_.add(used_ == 0 ? whole_ : range);
}

} // namespace barempi::mpi
