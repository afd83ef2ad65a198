#include "libmpi/reserve.h"

#include "libmpi/error.h"

namespace barempi::mpi {

Reserve::Reserve(size_t size)
    : memory_(std::make_unique_for_overwrite<std::byte[]>(size)),
      whole_{address_of(memory_.get()), address_of(memory_.get()) + size} {
    (void)free_.add(whole_);
}

void* Reserve::take(size_t size) {
    const auto range = free_.take(align_up(size, alignment), alignment);
    used_ += range ? range->size() : 0;
    return range ? pointer_to(range->begin) : nullptr;
}

/// A piece for which the set has no place is lost until all have come back.
void Reserve::give_back(void* memory, size_t size) {
    const Range range{address_of(memory), address_of(memory) + align_up(size, alignment)};
    used_ -= range.size();
    (void)free_.add(used_ == 0 ? whole_ : range);
}

void* Bookkeeping::do_allocate(size_t size, size_t /*alignment*/) noexcept {
    void* memory = ::operator new(size, std::nothrow);
    memory = memory ? memory : reserve.take(size);
    if (!memory) {
        abort_job(MPI_ERR_NO_MEM, "there is no memory left to keep track of what is under way");
    }
    return memory;
}

void Bookkeeping::do_deallocate(void* memory, size_t size, size_t /*alignment*/) {
    reserve.holds(memory) ? reserve.give_back(memory, size) : ::operator delete(memory);
}

Bookkeeping& bookkeeping() {
    static auto* const only = new Bookkeeping;
    return *only;
}

} // namespace barempi::mpi
