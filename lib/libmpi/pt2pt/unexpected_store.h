// The memory of unexpected messages: those that have arrived before their receive.
//
// They lie in the heap, but the program may have filled that. So an arena is set aside for all the
// eager credit that this rank has granted (flow_control.h). Other messages may borrow a little from
// the emergency pool, and otherwise stay in their ring.
#pragma once

#include "libmpi/base/emergency_pool.h"
#include "libmpi/pt2pt/matching.h"

namespace barempi::mpi {

class UnexpectedStore {
  public:
    /// Beyond this many bytes, senders are throttled.
    static constexpr size_t budget = 16 * mib;

    /// What a message of this size takes here, and counts for in eager credit.
    static size_t cost(size_t size) {
        return align_up(sizeof(UnexpectedMessage) + size, Arena::alignment);
    }

    /// `granted` is the credit of all senders together. Once that has grown by `plenty`, a sender's
    /// credit is raised only as far as its next message needs.
    UnexpectedStore(EmergencyPool& pool, size_t granted, size_t plenty)
        : pool_(pool), arena_(granted), granted_(granted), plenty_(granted + plenty) {}

    /// Returns null if there is no memory.
    UnexpectedMessage* keep(const UnexpectedMessage& message, Bytes data, bool is_covered) noexcept;
    void discard(UnexpectedMessage& message) noexcept;

    size_t bytes() const { return bytes_; }
    /// While this holds, a sender whose message is kept must be throttled before it gets credit.
    bool is_full() const { return bytes_ > budget || in_arenas_ > 0; }
    bool has_room_again() const { return bytes_ < budget / 2 && in_arenas_ == 0; }

    /// For a sender that has used up its credit. Returns its new credit, which is less than
    /// `needed` only if there is no memory.
    size_t raise_credit(size_t credit, size_t needed) noexcept;

  private:
    void* take_without_heap(size_t size, bool has_data, bool is_covered);
    bool set_aside(size_t more) noexcept;

    EmergencyPool& pool_;
    Arena arena_;
    size_t granted_;
    size_t plenty_;
    size_t bytes_ = 0;
    size_t in_arenas_ = 0; // How many messages do not lie in the heap.
};

} // namespace barempi::mpi
