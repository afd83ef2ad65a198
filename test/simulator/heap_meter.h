// Counts what goes through operator new, in a program that has one thread.
#pragma once

#include <cstddef>

namespace barempi::simulator {

struct HeapMeter {
    size_t allocations;
    size_t bytes_in_use;
};

extern HeapMeter heap_meter;

} // namespace barempi::simulator
