// What a rank does only when QEMU emulates its processor.
//
// QEMU translates each access through a direct-mapped TLB of 4 KiB pages (accel/tcg/cputlb.c). That
// has 64 to 256 entries at first, and doubles at a flush that finds it more than 70% full. Linux
// flushes all the time. A core with one rank never does, so its TLB would stay that small.
#pragma once

#include "libsys/abi.h"

namespace barempi::liblinux::emulator {

/// Call this first, in ranks alone.
void detect();

/// How far into its heap and its mappings the rank in a slot starts. Ranks of one program would
/// have their buffers at the same addresses, and a copy from one to another would always miss.
uint64_t skew_for(unsigned slot);

/// Grows this core's TLB to hold a readable range, unless it has been grown that far before.
void widen_tlb_for(Range range);

} // namespace barempi::liblinux::emulator
