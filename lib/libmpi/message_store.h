// The memory of messages that have arrived before their receive.
//
// They lie in the heap, but the program may have filled that. A message in a neighbour's ring can
// then stay there. One that comes through the proxy would hold up all the others, so it is sent
// only within a *promise*: so many bytes of a reserve, which is set aside before the sender hears
// of it.
#pragma once

#include "libmpi/matching.h"
#include "libmpi/reserve.h"

namespace barempi::mpi {

class MessageStore {
  public:
    /// Beyond this many bytes, senders keep their data.
    static constexpr size_t budget = 16 * mib;

    /// What a message of this size takes, and counts for in a promise.
    static size_t cost(size_t size) {
        return align_up(sizeof(Unmatched) + size, Reserve::alignment);
    }
    /// What every rank of a world has promised, without a word, to each on another node.
    static size_t first_promise(size_t world_size) {
        return std::clamp(mib / world_size, kib, 256 * kib);
    }

    /// Beyond `plenty` in all, it promises only what is needed to go on.
    MessageStore(size_t promised, size_t plenty)
        : reserve_(promised), promised_(promised), plenty_(plenty) {}

    /// Null if there is no memory, which for a promised message cannot be.
    Unmatched* keep(const Unmatched& message, Bytes data, bool is_promised) noexcept;
    void discard(Unmatched& message) noexcept;

    /// A sender whose message has been kept must hear of this before its promise is renewed.
    bool is_full() const { return bytes_ > budget || in_reserves_ > 0; }
    bool has_room_again() const { return bytes_ < budget / 2 && in_reserves_ == 0; }

    /// For a sender that has used up its promise. Returns the new one, which is less than `needed`
    /// only if there is no memory.
    size_t raise(size_t promise, size_t needed) noexcept;

  private:
    bool set_aside(size_t more) noexcept;

    Reserve reserve_;
    size_t promised_;
    size_t plenty_;
    size_t bytes_ = 0;
    size_t in_reserves_ = 0; // Messages.
};

} // namespace barempi::mpi
