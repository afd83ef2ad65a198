// Keeps a rank's memory accesses from missing the emulator's TLB, which tuning.h describes.
// Freestanding, and only for code that runs on a node.
#pragma once

#include "libemulator/tuning.h"

namespace barempi::emulator {

/// A rank calls this once, at its start, with the core of its first thread. In a process that does
/// not, the other functions do nothing.
void start_tlb_tuning(const char* const* environment, unsigned core);

/// How many bytes the rank in a slot leaves unused at the start of its heap and of its mappings.
/// Without that, the ranks of one program would have their buffers at the same addresses, and every
/// access of a copy from one to another would miss the TLB.
uint64_t skew_for(unsigned slot);

/// Grows this core's TLB to hold a readable range, unless it has been grown that far before.
void grow_tlb_for(Range range);

} // namespace barempi::emulator
