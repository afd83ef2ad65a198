// An MPI window. window.cpp makes and frees it, access.cpp moves its data, and epochs.cpp
// synchronizes. Ranks and other arguments have been checked, but for what only the window knows.
#pragma once

#include "libmpi/one_sided/orders.h"
#include "libmpi/one_sided/segment.h"
#include "libmpi/runtime.h"

namespace barempi::mpi::one_sided {

/// One rank's part of the window, as an origin sees it.
struct Target {
    int rank = 0;
    uint64_t size = 0;
    int64_t unit = 1;
    uint64_t base = 0; ///< In this rank's memory if it has a `guard`, and else in the target's.
    Guard* guard = nullptr; ///< Not null if plain loads and stores reach it.
    uint64_t exposure = 0;

    Hold hold = Hold::none;
    bool has_lock = false;   ///< It was really taken: without MPI_MODE_NOCHECK.
    bool is_started = false; ///< In the group of MPI_Win_start.
    Replies replies{};
};

class Window final : public Companion {
  public:
    /// Collective. For the flavors that allocate, `base` means nothing.
    void open(int flavor, void* base, uint64_t size, int unit);
    /// Collective.
    void close();
    /// Makes sure that other ranks' calls are served while this one computes.
    void expect_locks();

    int flavor() const { return flavor_; }
    int size() const { return communicator->size(); }
    Target& target(int rank) { return targets_[rank]; }
    Target& own() { return targets_[communicator->rank()]; }
    Exposure& exposure() { return exposure_; }

    /// Throws unless an epoch allows it, and the bytes from `low` to `high` after the displacement
    /// are in the window. Returns the displacement in bytes.
    uint64_t admit(const Target& target, int64_t displacement, int64_t low, int64_t high) {
        if (target.hold == Hold::none && !target.is_started) [[unlikely]] {
            use_fence(target);
        }
        int64_t offset = 0;
        if (__builtin_mul_overflow(displacement, target.unit, &offset) ||
            !fits(offset + low, high - low, target.size)) [[unlikely]] {
            check_outside(target, displacement, low, high);
        }
        return offset;
    }

    /// `place` counts from the target's base. `size` bytes move. Returns what is still to come.
    std::shared_ptr<Arrival> access(Target& target, const Action& action, const Buffer& place,
                                    size_t size, const Buffer& origin, const Buffer& result);
    /// The same for what fits a parcel, and has no gaps.
    void access_small(Target& target, const Action& action, Piece piece, Bytes in,
                      MutableBytes old) {
        if (target.guard) [[likely]] {
            apply(action, target.base, *target.guard, {&piece, 1}, in, old);
        } else {
            send(target, {.kind = Order::Kind::access, .action = action}, {&piece, 1}, in, {old});
        }
        communicator->engine().progress_now_and_then();
    }

    void fence(int assertion);
    void post(std::span<const int> origins, int assertion);
    void start(std::span<const int> targets, int assertion);
    void complete();
    /// Ends the epoch of `post`. Without `blocks`, it returns false if that would mean waiting.
    bool finish_exposure(bool blocks);

    void lock(Target& target, Hold hold, int assertion);
    void unlock(Target& target);
    void lock_all(int assertion);
    void unlock_all();
    /// With `is_local`, only what this rank fetches has to be complete.
    void flush(Target& target, bool is_local) {
        if (target.hold == Hold::none || !target.guard) [[unlikely]] {
            flush_remote(target, is_local);
        }
        sync();
    }
    void flush_all(bool is_local);
    /// A program may call this in a loop until another rank has done something.
    void sync() {
        std::atomic_thread_fence(std::memory_order_seq_cst); // Pairs with that of other ranks.
        if (!is_all_shared_ || ++syncs_ % 32 == 0) [[unlikely]] {
            communicator->engine().give_way();
        }
    }

    std::vector<std::pair<std::string, std::string>> hints;
    std::array<AttributeValue, MPI_WIN_MODEL - MPI_WIN_BASE + 1> predefined_attributes{};

  private:
    /// The engine points to these, so there must be no error while one is under way.
    using Signals = std::pmr::list<Request>;

    /// A fence opens an epoch only if a one-sided call follows it.
    enum class Fence { closed, ajar, open };

    void share_memory(uint64_t size);

    void use_fence(const Target& target);
    void check_outside(const Target& target, int64_t displacement, int64_t low, int64_t high) const;
    Peer& peer_of(const Target& target) { return *communicator->contact(target.rank).peer; }
    /// What a report of a deadlock says that a wait is about.
    Request subject(const Target& target, Request::Errand errand = Request::Errand::window);
    void send(Target& target, Order order, Pieces pieces = {}, Bytes data = {},
              Replies::Awaited awaited = {});
    void check_attached(Target& target, const Buffer& place, size_t size, size_t room);

    void ask_confirmation(Target& target);
    void await_replies(Target& target, Request::Errand errand = Request::Errand::window);
    void complete_all(bool is_local);
    void check_refusal(Target& target) const;
    void check_refusals();
    void flush_remote(Target& target, bool is_local);
    void check_no_epoch(bool may_lock) const;
    void acquire(Target& target, Hold hold, int assertion);
    void release(Target& target);
    void signal(Signals& requests, std::span<const int> ranks, int tag, bool receives);
    void await_signals(Signals& requests);

    int flavor_ = 0;
    std::vector<Target> targets_;
    Exposure exposure_;
    Segment segment_;
    std::shared_ptr<Attendant> attendant_;
    bool is_all_shared_ = false; // Then no orders are sent, and the locks are in shared memory.
    unsigned syncs_ = 0;

    Fence fence_ = Fence::closed;
    unsigned locks_ = 0;
    bool is_all_locked_ = false;
    std::optional<std::vector<int>> started_;
    std::optional<Signals> posted_;
};

} // namespace barempi::mpi::one_sided
