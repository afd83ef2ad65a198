#include "server/mpiproxy/segments.h"

#include <cassert>

namespace barempi::proxy {

void Segments::make(uint32_t process, uint32_t caller, uint64_t size,
                    const channel::SlotSet& slots) {
    operations_.push_back({{process, caller}, size, slots});
}

void Segments::free(uint32_t process, uint32_t caller, uint64_t address) {
    segments_.erase(address);
    operations_.push_back({{process, caller}});
}

std::optional<Segments::Answer> Segments::step() {
    if (operations_.empty() || node_.core.is_freeing()) {
        return std::nullopt;
    }
    Operation& operation = operations_.front();
    if (operation.missing > 0 && !grow(operation)) {
        operation = {operation.answer};
    }
    if (operation.missing > 0 || node_.core.is_freeing()) {
        return std::nullopt;
    }
    Answer answer = operation.answer;
    if (operation.memory) {
        answer.address = operation.memory->range().begin;
        assert(!segments_.contains(answer.address));
        segments_.emplace(answer.address, std::move(*operation.memory));
    }
    operations_.pop_front();
    return answer;
}

/// Returns false if the segment cannot be had.
bool Segments::grow(Operation& operation) {
    if (segments_.size() == channel::most_segments) {
        return false;
    }
    // The servers could take the last of the memory, which ranks must leave to them.
    if (!fits(operation.missing, sys::server_reserve, node_.core.resources().free_memory)) {
        return node_.cache.evict_unused();
    }
    if (!operation.memory) {
        operation.missing = align_up(operation.missing, sys::page_size);
        operation.memory = node_.core.reserve(operation.missing);
    }
    if (!operation.memory) {
        return false;
    }
    const Range slice =
        operation.memory->slice_at(operation.memory->bytes().size() - operation.missing);
    if (!node_.core.commit(slice)) {
        return false;
    }
    for (unsigned slot = 0; slot < operation.slots.size(); slot++) {
        if (operation.slots[slot] != 0 && !node_.core.lend(slot, slice)) {
            return false;
        }
    }
    operation.missing -= slice.size();
    return true;
}

} // namespace barempi::proxy
