#include "server/mpiproxy/segments.h"

namespace barempi::proxy {

void Segments::make(uint32_t process, uint32_t caller, uint64_t size,
                    const channel::SlotSet& slots) {
    requests_.push_back({{process, caller}, size, slots});
}

void Segments::free(uint32_t process, uint32_t caller, uint64_t address) {
    segments_.erase(address);
    requests_.push_back({{process, caller}});
}

std::optional<Segments::Answer> Segments::step() {
    if (requests_.empty() || node_.core.is_freeing()) {
        return std::nullopt;
    }
    Request& request = requests_.front();
    if (request.missing > 0 && !grow(request)) {
        request = {request.answer};
    }
    if (request.missing > 0 || node_.core.is_freeing()) {
        return std::nullopt;
    }
    Answer answer = request.answer;
    if (request.memory) {
        answer.address = request.memory->range().begin;
        segments_.emplace(answer.address, std::move(*request.memory));
    }
    requests_.pop_front();
    return answer;
}

/// Returns false if the segment cannot be had.
bool Segments::grow(Request& request) {
    if (segments_.size() == channel::most_segments) {
        return false;
    }
    // The servers could take the last of the memory, which ranks must leave to them.
    if (!fits(request.missing, sys::server_reserve, node_.core.resources().free_memory)) {
        return node_.cache.give_way();
    }
    if (!request.memory) {
        request.missing = align_up(request.missing, sys::page_size);
        request.memory = node_.core.reserve(request.missing);
    }
    if (!request.memory) {
        return false;
    }
    const Range slice = request.memory->slice_at(request.memory->bytes().size() - request.missing);
    if (!node_.core.commit(slice)) {
        return false;
    }
    for (unsigned slot = 0; slot < request.slots.size(); slot++) {
        if (request.slots[slot] != 0 && !node_.core.lend(slot, slice)) {
            return false;
        }
    }
    request.missing -= slice.size();
    return true;
}

} // namespace barempi::proxy
