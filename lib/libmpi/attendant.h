// A thread that makes progress while the program computes, so that other ranks can reach this one's
// windows. It lives only as long as a window needs it, and for that long all calls take turns.
//
// A thread that slept on the doorbell all the time would be woken by every message. So while the
// program makes MPI calls this one only looks in now and then, and it takes over the doorbell once
// it has found no call between two looks. It then sleeps without a deadline, as deadlock detection
// needs.
#pragma once

#include <condition_variable>
#include <mutex>
#include <pthread.h>

namespace barempi::mpi {

struct Runtime;

/// Make, stop and destroy it during an MPI call.
class Attendant {
  public:
    explicit Attendant(Runtime& state);
    Attendant(const Attendant&) = delete;
    Attendant& operator=(const Attendant&) = delete;
    ~Attendant() { stop(); }

    void stop();

  private:
    void attend();
    bool nap();

    Runtime& state_;
    pthread_t thread_{};
    std::mutex nap_lock_;
    std::condition_variable alarm_;
    bool is_stopped_ = false; // Changes under both that lock and the library's.
};

} // namespace barempi::mpi
