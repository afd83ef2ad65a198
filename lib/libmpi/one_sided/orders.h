// One-sided calls between ranks that share no memory. Each order is one parcel (packet.h) that is
// whole in itself, so a target keeps nothing between two, and answers them in their order.
// Programs are linked against this: raise channel::layout_version with any change to it.
#pragma once

#include "libmpi/engine.h"
#include "libmpi/one_sided/action.h"

#include <set>

namespace barempi::mpi::one_sided {

struct Order {
    enum class Kind : uint8_t {
        access,  ///< Pieces follow, and then the data.
        lock,    ///< The reply comes once the lock is held.
        unlock,  ///< It is released at once.
        reply,   ///< What was fetched follows.
        refusal, ///< An access was outside the window.
        wake,    ///< A lock in shared memory has been released.
    };

    Kind kind;
    bool has_reply = false; ///< In a refusal: it stands for that reply.
    Hold hold = Hold::none;
    uint32_t piece_count = 0;
    uint64_t exposure = 0; ///< The target's.
    uint64_t replies = 0;  ///< The origin's.
    Action action{};
};

/// For Engine::take_parcel.
bool take_order(Engine& engine, Peer& from, Bytes parcel) noexcept;

/// The target's side: what this rank lets others reach.
class Exposure {
  public:
    uint64_t base = 0;
    Guard* guard = &own_guard_;

    /// Both count from `base`, and throw for what overlaps or is unknown.
    void attach(uint64_t offset, uint64_t size);
    void detach(uint64_t offset);

    /// Returns false, having done nothing, if there is no memory for the answer.
    bool serve(Engine& engine, Peer& from, const Order& order, Bytes rest);

  private:
    struct Waiter {
        Peer* peer;
        Order order;
        uint64_t ticket;
    };

    bool covers(Piece piece) const;
    bool access(Engine& engine, Peer& from, const Order& order, Bytes rest);

    Guard own_guard_;
    std::map<uint64_t, uint64_t> regions_; // From begin to end.
    std::multiset<uint64_t> empty_regions_;
    std::pmr::list<Waiter> waiters_{&bookkeeping()};
    std::vector<std::byte> fetched_;
};

/// The data that one call fetches. Each reply that is still to come holds on to it.
class Arrival {
  public:
    Arrival(const Buffer& result, size_t size);
    Arrival(const Arrival&) = delete;
    Arrival& operator=(const Arrival&) = delete;
    /// Fills the program's buffer, and completes `request`.
    ~Arrival();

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
        std::shared_ptr<Arrival> arrival{};
    };

    void take(const Order& order, Bytes data);

    std::pmr::list<Awaited> awaited{&bookkeeping()};
    size_t awaited_bytes = 0;
    uint64_t taken = 0;
    bool is_unconfirmed = false; ///< The last order has no reply.
    bool was_refused = false;
};

} // namespace barempi::mpi::one_sided
