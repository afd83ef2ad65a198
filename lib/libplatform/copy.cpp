#include "libplatform/copy.h"

#include "libemulator/copy.h"

namespace barempi::sys {
namespace {

/// The first long copy chooses the routine for all later ones.
void* choose_and_copy(void* to, const void* from, size_t size) {
    const detail::CopyRoutine routine = emulator::choose_copy();
    // Relaxed: threads that race here store routines that all do the same.
    detail::long_copy.store(routine, std::memory_order_relaxed);
    return routine(to, from, size);
}

} // namespace

constinit std::atomic<detail::CopyRoutine> detail::long_copy = choose_and_copy;

} // namespace barempi::sys
