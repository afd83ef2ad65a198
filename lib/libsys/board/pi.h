// What the kernel, the drivers and the card's image must agree on for a Raspberry Pi.
#pragma once

#include <cstdint>

namespace barempi::sys::pi {

/// Where a Pi 3's config.txt has the firmware load the boot archive.
constexpr uint64_t archive_address = 0x00800000;

/// How the VideoCore and the USB controller name a byte of the first GiB: through the alias that
/// bypasses the VideoCore's cache, which the ARM cores do not see.
constexpr uint32_t bus_address(uint64_t physical) {
    return static_cast<uint32_t>(physical) | 0xc0000000;
}

} // namespace barempi::sys::pi
