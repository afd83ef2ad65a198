// QEMU's Raspberry Pi does not say that it is emulated, so a program cannot tell it from a board.
#include "libemulator/tuning.h"

namespace barempi::emulator {

Presence ask_processor() {
    return Presence::unknown;
}

} // namespace barempi::emulator
