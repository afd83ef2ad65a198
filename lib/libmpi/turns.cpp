#include "libmpi/turns.h"

#include "libsys/platform.h"

#include <utility>

namespace barempi::mpi {

constinit Turns* shared_turns = nullptr;

namespace {

constinit thread_local unsigned depth = 0;

} // namespace

void Turns::enter() {
    if (depth++ > 0) {
        return;
    }
    if (!lock_.try_lock()) {
        arriving_.fetch_add(1, std::memory_order_relaxed);
        lock_.lock();
        arriving_.fetch_sub(1, std::memory_order_relaxed);
    }
    resume();
}

/// What this thread does may undo the watcher's announcement of its sleep, so it must not sleep on.
void Turns::resume() {
    if (std::exchange(watcher_is_away_, false)) {
        rouse_();
    }
}

void Turns::leave() {
    if (--depth == 0) {
        announce();
        const bool yields = std::exchange(must_yield_, false);
        lock_.unlock();
        if (yields) {
            sys::yield();
        }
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

void Turns::while_unlocked(const std::function<void()>& work) {
    watcher_is_away_ = true;
    lock_.unlock();
    work();
    lock_.lock();
    watcher_is_away_ = false;
}

} // namespace barempi::mpi
