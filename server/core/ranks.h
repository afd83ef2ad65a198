// The processes that the proxy has asked for. A rank has a slot, and in it one address space or
// more.
#pragma once

#include "server/core/loader.h"
#include "server/core/shared_memory.h"

namespace barempi::core {

class Ranks {
  public:
    Ranks(const SharedArena& arena, const Image& liblinux) : arena_(arena), liblinux_(liblinux) {}

    CoreReply measure(const LoadRequest& request) const;
    Failure load(unsigned slot, const LoadRequest& request);
    Failure fork(RankSpace child, uint32_t parent, const ForkRequest& request);
    Failure exec(RankSpace child, uint32_t parent, const LoadRequest& request);
    CoreReply populate(RankSpace name);
    Failure join(RankSpace name);
    Failure lend(unsigned slot, Range range);
    /// The proxy must destroy the rank before it releases this memory.
    Failure lend_file(RankSpace name, Range range, uint64_t address, sys::Access access);
    /// Takes back what `lend` has given of an allocation, from a few ranks from `slot` on.
    CoreReply recall(Range allocation, unsigned slot);
    Failure start(RankSpace name);
    Failure stop(unsigned slot);
    CoreReply destroy(unsigned slot);
    CoreReply destroy(RankSpace name);
    void destroy_all();
    CoreReply next_ending();
    Failure inspect(RankSpace name, unsigned thread, InspectedThread& out);

    bool borrow_from(Range allocation) const;

  private:
    struct Member {
        RankSpace name;
        uint32_t parent;
        Process process;
        Range image;
        bool is_started = false;
        bool is_reported = false;
    };

    struct Rank {
        decltype(LoadRequest::loans) loans;
        Range later_loans{}; ///< Covers all that `lend` has given it.
    };

    using Place = std::optional<Member>;

    bool is_loaded(unsigned slot) const { return slot < ranks_.size() && ranks_[slot]; }
    Place* find(RankSpace name);
    /// Returns null if the name is taken, or there are too many.
    Place* place_for_child(RankSpace name);
    Result<Process, Failure> load_program(const LoadRequest& request, std::span<const Loan> loans,
                                          uint32_t number) const;

    void for_each_in(unsigned slot, auto visit) {
        for (Place& place : members_) {
            if (place && place->name.slot == slot) {
                visit(*place);
            }
        }
    }

    const SharedArena& arena_;
    const Image& liblinux_;
    std::array<std::optional<Rank>, channel::max_slots> ranks_{};
    /// A rank's first space is at the index of its slot.
    std::array<Place, channel::max_slots + most_children> members_{};
};

} // namespace barempi::core
