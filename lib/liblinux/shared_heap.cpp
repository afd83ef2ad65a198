#include "liblinux/shared_heap.h"

#include "liblinux/proxy.h"

namespace barempi::liblinux {

MutableBytes SharedHeap::allocate(size_t size) {
    if (size > largest) {
        return {};
    }
    const LockGuard guard(lock_);
    if (FreeBlock*& first = list_for(size)) {
        return {reinterpret_cast<std::byte*>(std::exchange(first, first->next)), size};
    }
    if (room_.size() < rounded(size) && !grow(rounded(size))) {
        return {};
    }
    return std::exchange(room_, room_.subspan(rounded(size))).first(size);
}

void SharedHeap::free(MutableBytes memory) {
    const LockGuard guard(lock_);
    FreeBlock*& first = list_for(memory.size());
    first = new (memory.data()) FreeBlock{first};
}

bool SharedHeap::grow(size_t size) {
    if (!process.block || process.is_classic()) {
        return false;
    }
    size = std::max(size, next_growth_);
    channel::SlotSet slots{};
    slots[process.block->facts.slot] = 1;
    uint64_t address = 0;
    proxy::ask(proxy::Kind::make_segment, size, bytes_of(slots), mutable_bytes_of(address));
    if (address != 0) {
        room_ = {pointer_to(address), size};
        next_growth_ = std::min(2 * next_growth_, largest);
    }
    return address != 0;
}

} // namespace barempi::liblinux
