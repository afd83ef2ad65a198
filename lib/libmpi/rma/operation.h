// RMA operations, between ranks that share no memory. Each is one active message that is whole in
// itself, so a target keeps nothing between two, and answers them in their order. Programs are
// linked against this: raise channel::layout_version with any change to it.
#pragma once

#include "libmpi/pt2pt/active_messages.h"
#include "libmpi/rma/action.h"

#include <map>
#include <set>

namespace barempi::mpi::rma {

struct Operation {
    enum class Kind : uint8_t {
        access,  ///< Pieces follow, and then the data.
        lock,    ///< The reply comes once the lock is held.
        unlock,  ///< It is released at once.
        reply,   ///< What was fetched follows.
        refusal, ///< An access was outside the window.
        wake,    ///< A lock in shared memory has been released.
    };

    Kind kind;
    bool has_reply = false; ///< It wants a reply. A refusal with this set takes the place of one.
    LockType lock_type = LockType::none;
    uint32_t piece_count = 0;
    uint64_t exposed_memory = 0; ///< The address of the target's ExposedMemory.
    uint64_t replies = 0;        ///< The address of the origin's Replies.
    Action action{};
};

/// The handler of active messages.
bool take_operation(ActiveMessages& messages, Peer& from, Bytes payload) noexcept;

/// The target's side: what this rank lets others reach.
class ExposedMemory {
  public:
    explicit ExposedMemory(EmergencyPool& pool) : waiters_(&pool) {}

    uint64_t base = 0;
    WindowLock* lock = &own_lock_;

    /// Both count from `base`, and throw for what overlaps or is unknown.
    void attach(uint64_t offset, uint64_t size);
    void detach(uint64_t offset);

    /// Returns false, having done nothing, if there is no memory for the answer.
    bool serve(ActiveMessages& messages, Peer& from, const Operation& operation, Bytes rest);

  private:
    struct Waiter {
        Peer* peer;
        Operation operation;
        uint64_t ticket;
    };

    bool covers(Piece piece) const;
    bool access(ActiveMessages& messages, Peer& from, const Operation& operation, Bytes rest);

    WindowLock own_lock_;
    std::map<uint64_t, uint64_t> regions_; // From begin to end.
    std::multiset<uint64_t> empty_regions_;
    std::pmr::list<Waiter> waiters_;
    std::vector<std::byte> fetched_;
};

/// The data that one call fetches. Each reply that is still to come holds on to it.
class Fetch {
  public:
    Fetch(const Buffer& result, size_t size);
    Fetch(const Fetch&) = delete;
    Fetch& operator=(const Fetch&) = delete;
    /// Fills the program's buffer, and completes `request`.
    ~Fetch();

    MutableBytes bytes;
    Request* request = nullptr;
    bool was_refused = false;

  private:
    std::optional<Staging> staging_;
};

/// The origin's side: what one target still owes.
struct Replies {
    struct Awaited {
        MutableBytes room{};
        std::shared_ptr<Fetch> fetch{};
    };

    explicit Replies(EmergencyPool& pool) : awaited(&pool) {}

    void take(const Operation& operation, Bytes data);

    std::pmr::list<Awaited> awaited;
    size_t awaited_bytes = 0;
    uint64_t taken = 0;
    bool is_unconfirmed = false; ///< The last operation has no reply.
    bool was_refused = false;
};

} // namespace barempi::mpi::rma
