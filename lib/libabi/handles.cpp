#include "libabi/handles.h"

namespace barempi::abi {

PredefinedHandles::PredefinedHandles(std::initializer_list<Row> rows) {
    for (const Row& row : rows) {
        const uintptr_t key = key_of(row.kind, row.theirs);
        slots_[slot_of(key)] = {key, row.ours};
        keys_.at(row.ours) = key;
    }
}

} // namespace barempi::abi
