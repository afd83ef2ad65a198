// Counts the heap that each simulated rank holds, by replacing operator new.
#pragma once

#include <cstddef>

namespace barempi::mpi::fake {

struct HeapUse {
    size_t now = 0;
    size_t peak = 0;
};

/// That of the running rank. It includes the packets that the rank has in flight.
HeapUse& heap_use();

} // namespace barempi::mpi::fake
