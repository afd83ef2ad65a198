// A device tree, as the kernel of --board arm64 reads it.
#include "kernel/board/arm64/device_tree.h"

#include "test/fuzz/fuzzer.h"

#include <memory>

namespace barempi::fuzzing {

void fuzz(Input input) {
    const Bytes bytes = input.rest();
    const std::vector<std::byte> blob(bytes.begin(), bytes.end());
    const auto tree = std::make_unique<kernel::board::DeviceTree>();
    if (tree->read(blob)) {
        return;
    }
    require_within(tree->seed, blob);
    require(tree->cpu_count > 0 && tree->gic.timer >= 16 && tree->gic.timer < 32);
    for (const Range range : tree->free.ranges()) {
        require(
            std::ranges::any_of(tree->ram.ranges(), [&](Range ram) { return ram.covers(range); }));
    }
    for (const uint32_t interrupt : tree->gic.devices) {
        require(interrupt == 0 || (interrupt >= 32 && interrupt < 1020));
    }
}

} // namespace barempi::fuzzing
