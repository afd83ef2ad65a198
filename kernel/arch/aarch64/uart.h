// The console: a serial port that is set up already.
#pragma once

#include <cstdint>

namespace barempi::kernel::arch {

struct Uart {
    enum class Kind : uint8_t { none, pl011, ns16550 };

    Kind kind = Kind::none;
    uint64_t address = 0;
    uint32_t spacing = 1; ///< These two are in bytes, for the registers of a 16550.
    uint32_t width = 1;
};

void use_as_console(Uart uart);

} // namespace barempi::kernel::arch
