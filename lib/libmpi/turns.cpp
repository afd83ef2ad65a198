#include "libmpi/turns.h"

#include "libplatform/platform.h"

#include <utility>

namespace barempi::mpi {

constinit Turns* shared_turns = nullptr;
constinit thread_local unsigned call_depth = 0;
constinit thread_local Turns* held_turns = nullptr;

void Turns::enter() {
    if (!lock_.try_lock()) {
        arriving_.fetch_add(1, std::memory_order_relaxed);
        lock_.lock();
        arriving_.fetch_sub(1, std::memory_order_relaxed);
    }
    held_turns = this;
    calls_++;
    resume();
}

void Turns::if_free(FunctionRef<void()> work) {
    if (const std::unique_lock holding(lock_, std::try_to_lock); holding) {
        call_depth++;
        work();
        call_depth--;
    }
}

/// What this thread does may undo the watcher's announcement of its sleep, so it must not sleep on.
void Turns::resume() {
    if (std::exchange(watcher_is_away_, false)) {
        rouse_();
    }
}

void Turns::leave() {
    held_turns = nullptr;
    calls_++;
    announce();
    const bool yields = std::exchange(must_yield_, false);
    lock_.unlock();
    if (yields) {
        sys::yield();
    }
}

void Turns::announce() {
    if (following_ > 0) {
        news_.notify_all();
    }
}

void Turns::follow() {
    std::unique_lock held(lock_, std::adopt_lock);
    following_++;
    news_.wait(held);
    following_--;
    held.release();
}

void Turns::while_unlocked(FunctionRef<void()> work) {
    watcher_is_away_ = true;
    lock_.unlock();
    work();
    lock_.lock();
    watcher_is_away_ = false;
}

void step_aside(FunctionRef<void()> work) {
    Turns* turns = held_turns;
    if (turns) {
        turns->leave();
    }
    work();
    if (turns) {
        turns->enter();
    }
}

} // namespace barempi::mpi
