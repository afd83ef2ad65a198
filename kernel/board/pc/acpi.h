// The little that the kernel needs from ACPI's fixed tables (ACPI 6.5, chapter 5.2).
#pragma once

#include "kernel/address.h"

namespace barempi::kernel::board {

struct AcpiFacts {
    std::array<uint8_t, sys::max_cores> apic_ids{}; ///< The boot core first.
    unsigned core_count = 1;
    uint16_t timer_port = 0;        ///< The port of the power-management timer.
    uint64_t pci_configuration = 0; ///< The address of bus 0's configuration space.
    unsigned pci_bus_count = 0;
};

/// A root pointer of 0 makes it search the BIOS area.
AcpiFacts read_acpi(Physical root_pointer, uint8_t boot_apic_id);

} // namespace barempi::kernel::board
