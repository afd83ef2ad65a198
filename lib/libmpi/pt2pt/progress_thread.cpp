#include "libmpi/pt2pt/progress_thread.h"

#include <csignal>

namespace barempi::mpi {

ProgressThread::ProgressThread(Progress& progress) : progress_(progress) {
    constexpr size_t stack_size = 512 * kib;
    progress_.lock.add_reason();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    size_t usual_size = 0;
    pthread_attr_getstacksize(&attributes, &usual_size);
    pthread_attr_setstacksize(&attributes, stack_size);
    sigset_t all;
    sigfillset(&all);
    pthread_attr_setsigmask_np(&attributes, &all); // The program's signals are for its own threads.
    auto start = [](void* self) -> void* {
        static_cast<ProgressThread*>(self)->run();
        return nullptr;
    };
    bool has_started = pthread_create(&thread_, &attributes, start, this) == 0;
    if (!has_started) { // That size may be too little for the program's thread-local variables.
        pthread_attr_setstacksize(&attributes, usual_size);
        has_started = pthread_create(&thread_, &attributes, start, this) == 0;
    }
    pthread_attr_destroy(&attributes);
    if (!has_started) {
        progress_.lock.remove_reason();
        fail(MPI_ERR_NO_MEM, "the thread that serves the window cannot be started");
    }
}

void ProgressThread::stop() {
    if (const std::lock_guard holding(nap_lock_); std::exchange(is_stopped_, true)) {
        return;
    }
    alarm_.notify_one();
    GlobalLock::release_during([&] { pthread_join(thread_, nullptr); });
    progress_.lock.remove_reason();
}

/// Returns false once the thread is to end.
bool ProgressThread::nap() {
    std::unique_lock holding(nap_lock_);
    return !alarm_.wait_for(holding, std::chrono::milliseconds(2), [&] { return is_stopped_; });
}

void ProgressThread::run() {
    GlobalLock& lock = progress_.lock;
    for (uint64_t seen = 0; nap();) {
        lock.if_free([&] {
            if (lock.calls() == seen) {
                progress_.wait([&] { return is_stopped_ || lock.calls() != seen; });
            } else if (!lock.has_poller()) {
                progress_.catch_up(); // The program's calls may be ones that make no progress.
                lock.notify_all();
            }
            seen = lock.calls();
        });
    }
}

} // namespace barempi::mpi
