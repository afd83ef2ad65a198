#include "kernel/board/rpi3/console.h"

#include "kernel/board/rpi3/firmware.h"
#include "kernel/board/rpi3/registers.h"

namespace barempi::kernel::board {
namespace {

constexpr Register data = peripheral(0x201000);
constexpr Register flags = peripheral(0x201018);
constexpr Register whole_divisor = peripheral(0x201024);
constexpr Register divisor_64ths = peripheral(0x201028);
constexpr Register line_control = peripheral(0x20102c);
constexpr Register control = peripheral(0x201030);

enum class PinFunction : uint32_t { input = 0, alternative_0 = 4 };

void select(unsigned pin, PinFunction function) {
    const Register functions = peripheral(0x200000 + pin / 10 * 4);
    const unsigned shift = pin % 10 * 3;
    functions.write((functions.read() & ~(7U << shift)) | static_cast<uint32_t>(function) << shift);
}

void put(char character) {
    constexpr uint32_t fifo_full = 1 << 5;
    while ((flags.read() & fifo_full) != 0) {
    }
    data.write(character);
}

} // namespace

void start_console() {
    constexpr uint32_t baud = 115'200;
    constexpr uint32_t eight_bits_with_fifo = 3 << 5 | 1 << 4;
    constexpr uint32_t enabled_to_send = 1 << 8 | 1;
    control.write(0);
    // The firmware gives this UART to the Bluetooth chip, on GPIO 32 and 33.
    select(32, PinFunction::input);
    select(33, PinFunction::input);
    select(14, PinFunction::alternative_0);
    select(15, PinFunction::alternative_0);
    const uint32_t divisor = (firmware::rate_hz(firmware::Clock::uart) * 4 + baud / 2) / baud;
    whole_divisor.write(divisor / 64);
    divisor_64ths.write(divisor % 64);
    line_control.write(eight_bits_with_fifo); // This latches the divisor.
    control.write(enabled_to_send);
}

void write_console(std::string_view text) {
    for (char character : text) {
        if (character == '\n') {
            put('\r');
        }
        put(character);
    }
}

} // namespace barempi::kernel::board
