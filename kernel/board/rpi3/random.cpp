#include "kernel/board/rpi3/random.h"

#include "kernel/board/rpi3/registers.h"
#include "kernel/log.h"
#include "kernel/scheduler.h"

namespace barempi::kernel {
namespace {

constexpr board::Register control = board::peripheral(0x104000);
constexpr board::Register status = board::peripheral(0x104004);
constexpr board::Register data = board::peripheral(0x104008);

} // namespace

void board::start_generator() {
    constexpr uint32_t bits_to_discard = 0x40000; // The first are less random.
    status.write(bits_to_discard);
    control.write(1);
}

uint32_t arch::random() {
    const Nanoseconds deadline = now() + 10 * second;
    while (status.read() >> 24 == 0) { // How many words are ready.
        if (now() > deadline) {
            panic("the board's random number generator has failed");
        }
    }
    return data.read();
}

} // namespace barempi::kernel
