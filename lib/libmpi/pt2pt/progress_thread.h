// The progress thread, which serves other ranks' one-sided calls while the program computes. It
// lives only as long as a window needs it, and for that long every call takes the global lock.
//
// A thread that slept on the doorbell all the time would be woken by every message. So while the
// program makes MPI calls this one only looks in now and then, and it takes over the doorbell once
// it has found no call between two looks. It then sleeps without a deadline, as deadlock detection
// needs.
#pragma once

#include "libmpi/pt2pt/progress.h"

#include <condition_variable>
#include <mutex>
#include <pthread.h>

namespace barempi::mpi {

/// Make, stop and destroy it during an MPI call.
class ProgressThread {
  public:
    explicit ProgressThread(Progress& progress);
    ProgressThread(const ProgressThread&) = delete;
    ProgressThread& operator=(const ProgressThread&) = delete;
    ~ProgressThread() { stop(); }

    void stop();

  private:
    void run();
    bool nap();

    Progress& progress_;
    pthread_t thread_{};
    std::mutex nap_lock_;
    std::condition_variable alarm_;
    bool is_stopped_ = false; // Changes under both that lock and the library's.
};

} // namespace barempi::mpi
