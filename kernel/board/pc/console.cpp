#include "kernel/board/pc/console.h"

#include "kernel/arch/x86_64/instructions.h"
#include "kernel/board/pc/screen.h"
#include "kernel/machine.h"

namespace barempi::kernel::board {
namespace {

constexpr uint16_t data = 0x3f8;
constexpr uint16_t interrupt_enable = data + 1;
constexpr uint16_t fifo_control = data + 2;
constexpr uint16_t line_control = data + 3;
constexpr uint16_t line_status = data + 5;

void send(char character) {
    constexpr uint8_t can_take = 1 << 5;
    // Bounded, so that a port that nobody drains cannot stop the node.
    for (int poll = 0; poll < 10'000; poll++) {
        if ((arch::read_port<uint8_t>(line_status) & can_take) != 0) {
            break;
        }
    }
    arch::write_port(data, character);
}

} // namespace

void start_console() {
    constexpr uint8_t divisor_latch = 0x80;
    constexpr uint8_t eight_bits_no_parity = 3;
    constexpr uint8_t enable_and_clear = 7;
    arch::write_port(line_control, divisor_latch);
    arch::write_port(data, 1);
    arch::write_port(interrupt_enable, 0);
    arch::write_port(line_control, eight_bits_no_parity);
    arch::write_port(interrupt_enable, 0);
    arch::write_port(fifo_control, enable_and_clear);
}

void write_console(std::string_view text) {
    write_screen(text);
    for (char character : text) {
        if (character == '\n') {
            send('\r');
        }
        send(character);
    }
}

} // namespace barempi::kernel::board
