// How threads share the library under MPI_THREAD_MULTIPLE, or with an Attendant. Otherwise none of
// this is touched.
//
// One lock guards everything, and a thread holds it for a whole call, except while it sleeps. Of
// the threads that wait, one is the *watcher*: it polls, and sleeps on the doorbell. The others
// sleep until some thread has done something, and then look whether that was what they wait for.
#pragma once

#include "libbase/function_ref.h"

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

namespace barempi::mpi {

class Turns {
  public:
    /// `rouse` wakes the watcher from its doorbell.
    explicit Turns(std::function<void()> rouse) : rouse_(std::move(rouse)) {}

    /// For a thread's outermost call.
    void enter();
    void leave();
    /// Changes with each of those.
    uint64_t calls() const { return calls_; }
    /// Runs `work` as if in a call, unless the lock is taken. That disturbs no other thread.
    void if_free(FunctionRef<void()> work);

    bool has_watcher() const { return has_watcher_; }
    void set_watcher(bool present) { has_watcher_ = present; }
    /// Other threads want the lock, or may have news.
    bool has_rivals() const { return arriving_.load(std::memory_order_relaxed) + following_ > 0; }
    /// For a thread that polls: the others get the core once it has let go of the lock.
    void yield_on_leaving() { must_yield_ = true; }

    /// Lets the sleepers look again.
    void announce();
    /// For a thread that is not the watcher: sleeps until then.
    void follow();
    /// For a thread that has waited so, before it touches the engine again.
    void resume();
    /// For the watcher: lets others in while it does something slow.
    void while_unlocked(FunctionRef<void()> work);

  private:
    std::function<void()> rouse_;
    std::mutex lock_;
    std::condition_variable news_;
    std::atomic<unsigned> arriving_ = 0; // A hint that orders nothing.
    uint64_t calls_ = 0;
    unsigned following_ = 0;
    bool must_yield_ = false;
    bool has_watcher_ = false;
    bool watcher_is_away_ = false;
};

/// Null while only one thread at a time can be in the library.
extern Turns* shared_turns;
/// How many calls this thread is in: a callback may make another.
extern constinit thread_local unsigned call_depth;
/// Not null while this thread's call has the lock.
extern constinit thread_local Turns* held_turns;

/// Lets other threads into the library during `work`, which must not throw.
void step_aside(FunctionRef<void()> work);

} // namespace barempi::mpi
