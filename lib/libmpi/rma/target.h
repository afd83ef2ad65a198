// The ranks' parts of a window, as an origin sees them. It keeps only those that it has used, and a
// table of all only if they differ in size or unit.
#pragma once

#include "libmpi/base/rank_cache.h"
#include "libmpi/rma/replies.h"
#include "libmpi/rma/ticket_lock.h"

#include <map>

namespace barempi::mpi::rma {

struct Shape {
    uint64_t size = 0;
    int64_t unit = 1;
};

struct Target : Shape {
    Target(int its_rank, Shape shape, EmergencyPool& pool)
        : Shape(shape), rank(its_rank), replies(pool) {}

    /// Whether plain loads and stores reach its memory.
    bool is_mapped() const { return update_lock != nullptr; }

    int rank;
    /// It is an address in this rank if that has it mapped, and otherwise known only on its node.
    uint64_t base = 0;
    channel::UpdateLock* update_lock = nullptr;
    TicketLock* lock = nullptr; ///< Null unless the window's locks are in shared memory.

    LockType held = LockType::none; ///< The passive-target epoch that is open to it.
    bool has_lock = false;          ///< The lock was really taken: without MPI_MODE_NOCHECK.
    bool is_started = false;        ///< It is in the group of MPI_Win_start.
    Replies replies;
};

class Targets {
  public:
    Targets(int count, EmergencyPool& pool) : used(&pool), recent_(count), pool_(pool) {}

    Target& operator[](int rank) {
        Target* known = recent_.find(rank);
        return known ? *known : find_or_add(rank);
    }
    Shape shape_of(int rank) const { return shapes[shapes.size() == 1 ? 0 : rank]; }

    std::vector<Shape> shapes; ///< One for each rank, or one for all.
    std::pmr::map<int, Target> used;
    LockType held_by_others = LockType::none; ///< The epoch that is open to those not used yet.

  private:
    [[gnu::noinline]] Target& find_or_add(int rank) {
        const auto [place, is_new] = used.try_emplace(rank, rank, shape_of(rank), pool_);
        place->second.held = is_new ? held_by_others : place->second.held;
        return recent_.add(rank, place->second);
    }

    RankCache<Target> recent_;
    EmergencyPool& pool_;
};

} // namespace barempi::mpi::rma
