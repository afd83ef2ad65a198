// The memory that the core server owns and lends: to the proxy always, and to ranks on its request.
#pragma once

#include "libcore/requests.h"

namespace barempi::core {

class SharedArena {
  public:
    SharedArena();

    /// Begins to serve a new proxy. The allocations of the previous one become orphans, which stay
    /// until `release_orphans`.
    void serve(sys::SpaceId proxy);
    void release_orphans();

    CoreReply allocate(uint64_t size, sys::Placement placement);
    CoreReply reserve(uint64_t size);
    /// After a failure, nothing of the slice is mapped.
    Failure commit(Range slice, sys::Placement placement = sys::Placement::anywhere);
    CoreReply map_device(Range physical);
    /// The pages of the allocation that covers `range`.
    std::optional<Range> find(Range range) const;
    /// Frees an allocation, of which no rank may still have a part mapped.
    void release(Range allocation);

  private:
    void unmap(Range pages) const;

    sys::SpaceId proxy_{};
    RangeSet<most_allocations + 1> free_;
    uint64_t next_device_ = 0; // Registers are mapped in the proxy alone, and go with it.
    std::array<Range, most_allocations> allocations_{};
    std::array<bool, most_allocations> is_orphan_{};
    bool has_orphans_ = false;
};

} // namespace barempi::core
