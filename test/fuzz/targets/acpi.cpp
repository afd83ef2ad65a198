// ACPI's tables, in a memory that starts with 16 unused bytes and the root pointer.
#include "kernel/board/pc/acpi.h"

#include "kernel/invariant.h"
#include "test/fuzz/fuzzer.h"

#include <memory>

namespace barempi::fuzzing {

void fuzz(Input input) {
    using kernel::board::Acpi;
    const Bytes bytes = input.rest();
    const auto memory = [&](uint64_t address, uint64_t size) {
        return fits(address, size, bytes.size()) ? bytes.subspan(address, size) : Bytes{};
    };
    const auto acpi = std::make_unique<Acpi>();
    if (acpi->read(memory, 16, {3, 1})) {
        return;
    }
    require(acpi->processors()[0].apic_id == 3 &&
            std::ranges::is_sorted(acpi->processors(), {}, &Acpi::Processor::is_further_thread));
    std::vector<uint64_t> bitmap(kernel::FrameAllocator::words_for({64 * mib}));
    kernel::Zones zones;
    zones.divide(bitmap, acpi->numa());
    zones.free({{0}, 64 * mib});
    while (zones.allocate(acpi->processors()[0].node,
                          [](auto& frames) { return frames.allocate_large(); })) {
    }
    require(zones.free_pages() == 0);
}

} // namespace barempi::fuzzing

void barempi::kernel::invariant_broken(std::string_view /*invariant*/) {
    std::abort();
}
