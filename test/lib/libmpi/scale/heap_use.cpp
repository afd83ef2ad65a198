#include "test/lib/libmpi/scale/heap_use.h"

#include "libformats/process.h"
#include "test/lib/libmpi/fake/network.h"

#include <array>
#include <cstdlib>

namespace barempi::mpi::fake {
namespace {

/// It precedes each block.
struct alignas(std::max_align_t) Header {
    HeapUse* owner;
    size_t size;
};

} // namespace

HeapUse& heap_use() {
    static std::array<HeapUse, 1 + formats::most_ranks_per_world> all;
    return all[1 + Network::running];
}

} // namespace barempi::mpi::fake

using barempi::mpi::fake::Header;

void* operator new(size_t size) {
    void* memory = std::malloc(sizeof(Header) + size);
    if (!memory) {
        throw std::bad_alloc();
    }
    auto& use = barempi::mpi::fake::heap_use();
    use.peak = std::max(use.peak, use.now += size);
    return new (memory) Header{&use, size} + 1;
}

void operator delete(void* memory) noexcept {
    if (memory) {
        Header* header = static_cast<Header*>(memory) - 1;
        header->owner->now -= header->size;
        std::free(header);
    }
}

void operator delete(void* memory, size_t /*size*/) noexcept {
    operator delete(memory);
}

// The memory resources ask for an alignment, but none for more than the usual.

void* operator new(size_t size, std::align_val_t /*alignment*/) {
    return operator new(size);
}

void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
    operator delete(memory);
}

void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
    operator delete(memory);
}
