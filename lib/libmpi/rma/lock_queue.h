// The lock of MPI_Win_lock at a target that gets RMA operations: first come, first served.
#pragma once

#include "libformats/process.h"
#include "libmpi/rma/operation.h"

#include <list>
#include <memory_resource>

namespace barempi::mpi::rma {

class LockQueue {
  public:
    explicit LockQueue(std::pmr::memory_resource* memory = std::pmr::new_delete_resource())
        : waiters_(memory) {}

    size_t waiting() const { return waiters_.size(); }

    /// Takes a lock or an unlock, and calls `reply(origin, operation)` for each that is then done.
    template <typename Reply>
    void serve(formats::ProcessId origin, const Operation& operation, Reply reply) {
        if (operation.kind == Operation::Kind::lock) {
            waiters_.push_back({origin, operation});
        } else {
            holders_ -= holders_ > 0 ? 1 : 0;
            reply(origin, operation);
        }
        for (; !waiters_.empty() && admits(waiters_.front().operation.lock_type);
             waiters_.pop_front()) {
            held_ = waiters_.front().operation.lock_type;
            holders_++;
            reply(waiters_.front().origin, waiters_.front().operation);
        }
    }

  private:
    struct Waiter {
        formats::ProcessId origin;
        Operation operation;
    };

    bool admits(LockType type) const {
        return holders_ == 0 || (type == LockType::shared && held_ == LockType::shared);
    }

    std::pmr::list<Waiter> waiters_;
    size_t holders_ = 0;
    LockType held_ = LockType::none;
};

} // namespace barempi::mpi::rma
