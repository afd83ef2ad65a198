// libemulator holds what a rank does only to run faster when QEMU emulates its processor. No result
// depends on it. This file decides whether it applies; tlb.h is liblinux's part, and copy.h is
// libmpi's. Freestanding.
//
// QEMU translates each access through a direct-mapped TLB of 4 KiB pages (accel/tcg/cputlb.c). That
// has 64 to 256 entries at first, and doubles at a flush that finds it more than 70% full. Linux
// flushes all the time. A core with one rank never does, so its TLB would stay that small.
#pragma once

#include "libsys/abi.h"

namespace barempi::emulator {

/// How much memory QEMU's TLB covers at its smallest.
constexpr uint64_t smallest_tlb_reach = 64 * sys::page_size;

/// With this entry in its environment, a rank behaves as it does on hardware.
constexpr std::string_view off_switch = "BAREMPI_EMULATOR_TUNING=off";

enum class Presence : uint8_t { absent, present, unknown };

/// Asks the processor whether QEMU emulates it. Each architecture defines this.
Presence ask_processor();

/// Whether there is an emulator to tune for. `environment` is null, or ends with a null pointer.
inline Presence detect(const char* const* environment) {
    for (; environment && *environment; environment++) {
        if (*environment == off_switch) {
            return Presence::absent;
        }
    }
    return ask_processor();
}

} // namespace barempi::emulator
