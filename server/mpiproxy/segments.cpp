#include "server/mpiproxy/segments.h"

namespace barempi::proxy {

uint64_t Segments::make(uint64_t size, const channel::SlotSet& slots) {
    // The servers could take the last of the memory, which ranks must leave to them.
    auto has_room = [&] {
        return fits(size, sys::server_reserve, node_.core.resources().free_memory);
    };
    if (size == 0 || segments_.size() == channel::most_segments ||
        !(has_room() || (node_.cache.give_way() && has_room()))) {
        return 0;
    }
    auto memory = node_.core.allocate(align_up(size, sys::page_size), sys::Placement::anywhere);
    for (unsigned slot = 0; memory && slot < slots.size(); slot++) {
        if (slots[slot] != 0 && !node_.core.lend(slot, *memory)) {
            return 0;
        }
    }
    return memory ? segments_.emplace(memory->range().begin, std::move(*memory)).first->first : 0;
}

} // namespace barempi::proxy
