// Moves message data in the way that QEMU's emulator runs fastest. It needs the C library.
#pragma once

#include "libbase/bytes.h"

namespace barempi::emulator {

using CopyRoutine = void* (*)(void* to, const void* from, size_t size);

/// The routine for long copies. On hardware, or with the tuning off, it is memcpy. Where there is
/// or may be an emulator, this times memcpy and a loop of words, and returns the faster.
CopyRoutine choose_copy();

/// Whether walking through two buffers in step would make every access miss QEMU's TLB.
bool would_collide(const std::byte* one, const std::byte* other);

/// Takes the cache lines of a buffer from the core that has last read them, and keeps their
/// content. Call it before a slow loop writes there.
void prefetch_for_writing(MutableBytes buffer);

} // namespace barempi::emulator
