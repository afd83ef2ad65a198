// How threads share the library under MPI_THREAD_MULTIPLE. Without it, none of this is touched.
//
// One lock guards everything, and a thread holds it for a whole call, except while it sleeps. Of
// the threads that wait, one is the *watcher*: it polls, and sleeps on the doorbell. The others
// sleep until some thread has done something, and then look whether that was what they wait for.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

namespace barempi::mpi {

class Turns {
  public:
    /// `rouse` wakes the watcher from its doorbell.
    explicit Turns(std::function<void()> rouse) : rouse_(std::move(rouse)) {}

    /// A call from a callback finds the lock held already, and leaves it so.
    void enter();
    void leave();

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
    void while_unlocked(const std::function<void()>& work);

  private:
    std::function<void()> rouse_;
    std::mutex lock_;
    std::condition_variable news_;
    std::atomic<unsigned> arriving_ = 0; // A hint that orders nothing.
    unsigned following_ = 0;
    bool must_yield_ = false;
    bool has_watcher_ = false;
    bool watcher_is_away_ = false;
};

/// Null unless the program has asked for MPI_THREAD_MULTIPLE.
extern Turns* shared_turns;

} // namespace barempi::mpi
