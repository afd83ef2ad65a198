// The processes that the proxy has asked for, by slot.
#pragma once

#include "server/core/loader.h"
#include "server/core/shared_memory.h"

namespace barempi::core {

class Ranks {
  public:
    Ranks(const SharedArena& arena, const Image& liblinux) : arena_(arena), liblinux_(liblinux) {}

    CoreReply measure(const LoadRequest& request) const;
    Failure load(unsigned slot, const LoadRequest& request);
    CoreReply populate(unsigned slot);
    Failure lend(unsigned slot, Range range);
    /// The proxy must destroy the rank before it releases this memory.
    Failure lend_file(unsigned slot, Range range, uint64_t address, sys::Access access) const;
    /// Takes back what `lend` has given of an allocation, from a few ranks from `slot` on.
    CoreReply recall(Range allocation, unsigned slot) const;
    Failure start(unsigned slot);
    Failure stop(unsigned slot);
    CoreReply destroy(unsigned slot);
    void destroy_all();
    CoreReply next_ending();
    Failure inspect(unsigned slot, unsigned thread, InspectedThread& out) const;

    bool borrow_from(Range allocation) const;

  private:
    struct Rank {
        Process process;
        Range image;
        decltype(LoadRequest::loans) loans;
        Range later_loans{}; ///< Covers all that `lend` has given it.
        bool reported = false;
    };

    bool is_loaded(unsigned slot) const { return slot < ranks_.size() && ranks_[slot]; }

    const SharedArena& arena_;
    const Image& liblinux_;
    std::array<std::optional<Rank>, channel::max_slots> ranks_{};
};

} // namespace barempi::core
