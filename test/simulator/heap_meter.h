// Counts what goes through operator new, in a program that has one thread.
#pragma once

#include <cstddef>

namespace barempi::simulator {

struct HeapMeter {
    size_t allocations;
    size_t bytes_in_use;
    size_t fail_in; ///< If not 0, that many allocations from now one throws std::bad_alloc.
};

extern HeapMeter heap_meter;

} // namespace barempi::simulator
