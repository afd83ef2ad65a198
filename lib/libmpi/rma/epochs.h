// A window's synchronization: fences, post-start-complete-wait, and locks. A call that opens an
// epoch waits until the targets are ready, so no access ever has to be held back.
#pragma once

#include "libmpi/rma/origin.h"

namespace barempi::mpi::rma {

class Epochs {
  public:
    explicit Epochs(Origin& origin) : origin_(origin) {}

    /// Throws unless an epoch is open in which this rank may access the target.
    void check_access(const Target& target) {
        if (target.held == LockType::none && !target.is_started) [[unlikely]] {
            use_fence(target);
        }
    }
    /// Throws if any epoch is open.
    void check_all_closed() const;

    void fence(int assertion);
    void post(std::span<const int> origins, int assertion);
    void start(std::span<const int> targets, int assertion);
    void complete();
    /// Ends the epoch of `post`. Without `blocks`, it returns false if that would mean waiting.
    bool finish_exposure(bool blocks);

    void lock(Target& target, LockType type, int assertion);
    void unlock(Target& target);
    void lock_all(int assertion);
    void unlock_all();
    /// With `is_local`, only this rank's buffers have to be free again.
    void flush(Target& target, bool is_local) {
        if (target.held == LockType::none || !target.is_mapped()) [[unlikely]] {
            flush_remote(target, is_local);
        }
        sync();
    }
    void flush_all(bool is_local);
    /// A program may call this in a loop until another rank has done something.
    void sync() {
        std::atomic_thread_fence(std::memory_order_seq_cst); // Pairs with that of other ranks.
        if (!origin_.is_all_mapped || ++syncs_ % 32 == 0) [[unlikely]] {
            origin_.engine.progress.give_way();
        }
    }

  private:
    /// Empty messages on the window's communicator. The engine points to them, so nothing may throw
    /// while one is under way.
    using Signals = std::pmr::list<Request>;

    /// A fence opens an epoch only if a one-sided call follows it. Until then the epoch is pending.
    enum class Fence { closed, pending, open };

    void use_fence(const Target& target);
    void flush_remote(Target& target, bool is_local);
    void check_no_access_epoch(bool may_lock) const;
    void acquire(Target& target, LockType type, int assertion);
    void release(Target& target);
    void signal(Signals& requests, std::span<const int> ranks, int tag, bool receives);
    void await_signals(Signals& requests);

    Origin& origin_;
    unsigned syncs_ = 0;
    Fence fence_ = Fence::closed;
    unsigned locks_ = 0; // Those of MPI_Win_lock.
    bool is_all_locked_ = false;
    std::optional<std::vector<int>> started_;
    std::optional<Signals> posted_;
};

} // namespace barempi::mpi::rma
