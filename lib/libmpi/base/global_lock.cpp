#include "libmpi/base/global_lock.h"

#include "libmpi/base/call_state.h"
#include "libplatform/platform.h"

#include <utility>

namespace barempi::mpi {
namespace {

/// The lock that this thread's call has entered, if any.
constinit thread_local GlobalLock* held_lock = nullptr;

} // namespace

void GlobalLock::add_reason() {
    if (!held_lock) {
        enter();
    }
    reasons_++;
}

void GlobalLock::enter() {
    if (!mutex_.try_lock()) {
        arriving_.fetch_add(1, std::memory_order_relaxed);
        mutex_.lock();
        arriving_.fetch_sub(1, std::memory_order_relaxed);
    }
    held_lock = this;
    calls_++;
    interrupt_poller();
}

void GlobalLock::leave() {
    if (!std::exchange(held_lock, nullptr)) {
        return;
    }
    calls_++;
    notify_all();
    const bool yields = std::exchange(must_yield_, false);
    mutex_.unlock();
    if (yields) {
        sys::yield();
    }
}

void GlobalLock::if_free(FunctionRef<void()> work) {
    if (const std::unique_lock holding(mutex_, std::try_to_lock); holding) {
        call_depth++;
        work();
        call_depth--;
    }
}

void GlobalLock::release_during(FunctionRef<void()> work) {
    GlobalLock* lock = held_lock;
    if (lock) {
        lock->leave();
    }
    work();
    if (lock) {
        lock->enter();
    }
}

/// Polling undoes the announcement that makes senders wake a sleeper. So the poller must wake up,
/// and announce its sleep again.
void GlobalLock::interrupt_poller() {
    if (std::exchange(poller_is_away_, false)) {
        wake_poller_();
    }
}

void GlobalLock::notify_all() {
    if (waiting_ > 0) {
        news_.notify_all();
    }
}

void GlobalLock::wait() {
    std::unique_lock held(mutex_, std::adopt_lock);
    waiting_++;
    news_.wait(held);
    waiting_--;
    held.release();
}

void GlobalLock::unlock_during(FunctionRef<void()> work) {
    poller_is_away_ = true;
    mutex_.unlock();
    work();
    mutex_.lock();
    poller_is_away_ = false;
}

} // namespace barempi::mpi
