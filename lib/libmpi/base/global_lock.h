// The global lock, by which threads share the library under MPI_THREAD_MULTIPLE or beside the
// progress thread. Otherwise it is never taken.
//
// A thread holds it for a whole call, except while it sleeps. Of the threads that wait, one is the
// *poller*: it polls, and sleeps on the doorbell. The others sleep on a condition variable until
// some thread has done something, and then look whether that was what they wait for.
#pragma once

#include "libbase/function_ref.h"

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

namespace barempi::mpi {

class GlobalLock {
  public:
    /// `wake_poller` ends the poller's sleep on its doorbell.
    explicit GlobalLock(std::function<void()> wake_poller) : wake_poller_(std::move(wake_poller)) {}

    /// Whether calls have to take the lock.
    bool is_needed() const { return reasons_ > 0; }
    /// Makes it needed until as many calls of `remove_reason`. The calling thread then holds it.
    void add_reason();
    void remove_reason() { reasons_--; }

    /// These two begin and end a thread's outermost call. Without the lock, `leave` does nothing.
    void enter();
    void leave();
    /// A number that changes with each of those.
    uint64_t calls() const { return calls_; }
    /// Runs `work` as if in a call, unless the lock is taken. That disturbs no other thread.
    void if_free(FunctionRef<void()> work);
    /// If the calling thread holds a global lock, lets go of it during `work`, which must not
    /// throw.
    static void release_during(FunctionRef<void()> work);

    bool has_poller() const { return has_poller_; }
    void set_poller(bool is_present) { has_poller_ = is_present; }
    /// Whether other threads want the lock, or wait for a notification.
    bool is_contended() const { return arriving_.load(std::memory_order_relaxed) + waiting_ > 0; }
    /// Makes the calling thread yield its core once it has let go of the lock.
    void yield_on_leaving() { must_yield_ = true; }

    /// Lets the threads in `wait` look again.
    void notify_all();
    /// For a thread that is not the poller: sleeps until the next notification.
    void wait();
    /// For a thread that has got the lock while the poller may sleep, before it sends or receives.
    void interrupt_poller();
    /// For the poller: lets other threads in while it sleeps or yields.
    void unlock_during(FunctionRef<void()> work);

  private:
    unsigned reasons_ = 0;
    std::function<void()> wake_poller_;
    std::mutex mutex_;
    std::condition_variable news_;
    std::atomic<unsigned> arriving_ = 0; // A hint that orders nothing.
    uint64_t calls_ = 0;
    unsigned waiting_ = 0;
    bool must_yield_ = false;
    bool has_poller_ = false;
    bool poller_is_away_ = false;
};

} // namespace barempi::mpi
