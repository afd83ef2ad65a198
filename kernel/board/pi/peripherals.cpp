#include "kernel/board/pi/peripherals.h"

#include "kernel/arch/aarch64/cores.h"
#include "kernel/arch/aarch64/uart.h"
#include "kernel/board/pi/firmware.h"

namespace barempi::kernel::board::pi {
namespace {

constinit arch::Register first_peripheral;

enum class PinFunction : uint32_t { input = 0, alternative_0 = 4 };

void select(unsigned pin, PinFunction function) {
    const arch::Register functions = peripheral(0x200000 + pin / 10 * 4);
    const unsigned shift = pin % 10 * 3;
    functions.write((functions.read() & ~(7U << shift)) | static_cast<uint32_t>(function) << shift);
}

void start_console() {
    enum Offset : uint64_t {
        whole_divisor = 0x24,
        divisor_64ths = 0x28,
        line_control = 0x2c,
        control = 0x30
    };
    constexpr uint32_t baud = 115'200;
    constexpr uint32_t eight_bits_with_fifo = 3 << 5 | 1 << 4;
    constexpr uint32_t enabled_to_send = 1 << 8 | 1;
    const arch::Register uart = peripheral(0x201000);
    (uart + control).write(0);
    // The firmware gives this UART to the Bluetooth chip, on GPIO 32 and 33.
    select(32, PinFunction::input);
    select(33, PinFunction::input);
    select(14, PinFunction::alternative_0);
    select(15, PinFunction::alternative_0);
    const uint32_t divisor = (firmware::rate_hz(firmware::Clock::uart) * 4 + baud / 2) / baud;
    (uart + whole_divisor).write(divisor / 64);
    (uart + divisor_64ths).write(divisor % 64);
    (uart + line_control).write(eight_bits_with_fifo); // This latches the divisor.
    (uart + control).write(enabled_to_send);
    arch::use_as_console({arch::Uart::Kind::pl011, uart.address});
}

} // namespace

void start(uint64_t peripherals) {
    arch::map_directly({peripherals, peripherals + 16 * mib}, Backing::device);
    first_peripheral = {peripherals};
    firmware::run_at_full_speed();
    start_console();
}

bool is_started() {
    return first_peripheral.address != 0;
}

arch::Register peripheral(uint64_t offset) {
    return first_peripheral + offset;
}

uint64_t start_usb() {
    firmware::power_usb();
    return peripheral(0x980000).address;
}

/// The watchdog's ticks are 15 µs, so the console has the time to drain.
void reset() {
    constexpr uint32_t password = 0x5a000000;
    constexpr uint32_t full_reset = 0x20;
    constexpr uint32_t ticks = 1000;
    peripheral(0x100024).write(password | ticks);
    peripheral(0x10001c).write(password | full_reset);
    arch::halt();
}

} // namespace barempi::kernel::board::pi
