#include "kernel/arch/aarch64/uart.h"

#include "kernel/arch/aarch64/cpu.h"
#include "kernel/arch/aarch64/register.h"

namespace barempi::kernel {
namespace {

using arch::Uart;

constinit Uart console;

volatile uint8_t& narrow_register(unsigned number) {
    return *static_cast<volatile uint8_t*>(
        arch::direct_map({console.address + number * uint64_t{console.spacing}}));
}

bool can_take() {
    constexpr unsigned line_status = 5;
    const arch::Register first{console.address};
    if (console.kind == Uart::Kind::pl011) {
        return ((first + 0x18).read() & 1 << 5) == 0; // Its flag for a full FIFO.
    }
    const uint32_t status = console.width == 4
                                ? (first + line_status * uint64_t{console.spacing}).read()
                                : narrow_register(line_status);
    return (status & 1 << 5) != 0;
}

void send(char character) {
    // Bounded, so that a port that nobody drains cannot stop the node.
    for (int poll = 0; poll < 100'000 && !can_take(); poll++) {
    }
    if (console.kind == Uart::Kind::pl011 || console.width == 4) {
        arch::Register{console.address}.write(character);
    } else {
        narrow_register(0) = character;
    }
}

} // namespace

void arch::use_as_console(Uart uart) {
    if (uart.kind != Uart::Kind::none) {
        map_directly({uart.address, uart.address + 0x40}, Backing::device);
    }
    console = uart;
}

void board::write_console(std::string_view text) {
    for (const char character : console.kind == Uart::Kind::none ? "" : text) {
        if (character == '\n') {
            send('\r');
        }
        send(character);
    }
}

/// A serial line keeps what it has been sent.
void board::linger() {}

} // namespace barempi::kernel
