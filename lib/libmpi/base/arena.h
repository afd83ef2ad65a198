// A block of memory that is set aside while the heap has some, and handed out once it has none.
#pragma once

#include "libbase/range_set.h"

#include <memory>

namespace barempi::mpi {

class Arena {
  public:
    static constexpr size_t alignment = 16;

    explicit Arena(size_t size);

    size_t size() const { return whole_.size(); }
    size_t used() const { return used_; }
    bool holds(const void* memory) const { return address_of(memory) - whole_.begin < size(); }

    /// Returns null if there is no room.
    void* take(size_t size);
    void give_back(void* memory, size_t size);

  private:
    std::unique_ptr<std::byte[]> memory_;
    Range whole_;
    RangeSet<64> free_;
    size_t used_ = 0;
};

} // namespace barempi::mpi
