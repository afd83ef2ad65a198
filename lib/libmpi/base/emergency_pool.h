// Memory for the little that progress has to remember, where there is no caller to give an error
// to. It comes from the heap, or else from an arena. If that is used up too, the job ends.
#pragma once

#include "libmpi/base/arena.h"

#include <memory_resource>

namespace barempi::mpi {

class EmergencyPool final : public std::pmr::memory_resource {
  public:
    /// Work that can wait must not take from the arena while this holds.
    bool is_low() const { return arena.used() > arena.size() / 2; }

    Arena arena{96 * kib};

  private:
    void* do_allocate(size_t size, size_t alignment) noexcept override;
    void do_deallocate(void* memory, size_t size, size_t alignment) override;
    bool do_is_equal(const memory_resource& other) const noexcept override {
        return this == &other;
    }
};

} // namespace barempi::mpi
