#include "libmpi/attendant.h"

#include "libmpi/runtime.h"

namespace barempi::mpi {

Attendant::Attendant(Runtime& state) : state_(state) {
    constexpr size_t stack_size = 512 * kib;
    state_.set_threaded(true);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    auto start = [](void* self) -> void* {
        static_cast<Attendant*>(self)->attend();
        return nullptr;
    };
    // That size may be too little for the program's thread-local variables.
    const bool has_started = pthread_create(&thread_, &attributes, start, this) == 0 ||
                             pthread_create(&thread_, nullptr, start, this) == 0;
    pthread_attr_destroy(&attributes);
    if (!has_started) {
        state_.set_threaded(false);
        fail(MPI_ERR_NO_MEM, "the thread that serves the window cannot be started");
    }
}

void Attendant::stop() {
    if (const std::lock_guard holding(nap_lock_); std::exchange(is_stopped_, true)) {
        return;
    }
    alarm_.notify_one();
    step_aside([&] { pthread_join(thread_, nullptr); });
    state_.set_threaded(false);
}

/// Returns false once the thread is to end.
bool Attendant::nap() {
    std::unique_lock holding(nap_lock_);
    return !alarm_.wait_for(holding, std::chrono::milliseconds(2), [&] { return is_stopped_; });
}

void Attendant::attend() {
    Turns& turns = state_.turns;
    for (uint64_t seen = 0; nap();) {
        turns.if_free([&] {
            if (turns.calls() == seen) {
                state_.engine.wait([&] { return is_stopped_ || turns.calls() != seen; });
            } else if (!turns.has_watcher()) {
                state_.engine.catch_up(); // The program's calls may be ones that make no progress.
                turns.announce();
            }
            seen = turns.calls();
        });
    }
}

} // namespace barempi::mpi
