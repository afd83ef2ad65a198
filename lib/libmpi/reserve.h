// Memory that is set aside while there is some, for what must not fail once the heap is full.
#pragma once

#include "libbase/range_set.h"

#include <memory>
#include <memory_resource>

namespace barempi::mpi {

class Reserve {
  public:
    static constexpr size_t alignment = 16;

    explicit Reserve(size_t size);

    size_t size() const { return whole_.size(); }
    size_t used() const { return used_; }
    bool holds(const void* memory) const { return address_of(memory) - whole_.begin < size(); }

    /// Null if there is no room.
    void* take(size_t size);
    void give_back(void* memory, size_t size);

  private:
    std::unique_ptr<std::byte[]> memory_;
    Range whole_;
    RangeSet<64> free_;
    size_t used_ = 0;
};

/// For the little that progress has to remember, where there is no caller to give an error to. It
/// comes from the heap, or else from a reserve. If that is used up too, the job ends.
class Bookkeeping final : public std::pmr::memory_resource {
  public:
    /// What could wait instead must now leave the reserve alone.
    bool is_low() const { return reserve.used() > reserve.size() / 2; }

    Reserve reserve{96 * kib};

  private:
    void* do_allocate(size_t size, size_t alignment) noexcept override;
    void do_deallocate(void* memory, size_t size, size_t alignment) override;
    bool do_is_equal(const memory_resource& other) const noexcept override {
        return this == &other;
    }
};

/// It is made in MPI_Init, and never ends.
Bookkeeping& bookkeeping();

} // namespace barempi::mpi
