#include "test/simulator/heap_meter.h"

#include <cstdlib>
#include <malloc.h>
#include <new>

using barempi::simulator::heap_meter;

constinit barempi::simulator::HeapMeter barempi::simulator::heap_meter{};

void* operator new(size_t size) {
    const bool fails = heap_meter.fail_in > 0 && --heap_meter.fail_in == 0;
    void* memory = fails ? nullptr : std::malloc(size);
    if (!memory) {
        throw std::bad_alloc();
    }
    heap_meter.allocations++;
    heap_meter.bytes_in_use += malloc_usable_size(memory);
    return memory;
}

void operator delete(void* memory) noexcept {
    heap_meter.bytes_in_use -= malloc_usable_size(memory);
    std::free(memory);
}

void operator delete(void* memory, size_t /*size*/) noexcept {
    operator delete(memory);
}
