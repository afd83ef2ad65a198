// Copies message data. Short copies are inline. Long ones take whichever routine proves the faster
// at first use: the C library's on hardware, a plain loop of words under emulation.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace barempi::sys {

namespace detail {

using CopyRoutine = void* (*)(void*, const void*, size_t);
extern std::atomic<CopyRoutine> long_copy;

/// For sizes from one to two Words: the first and the last, which may overlap.
template <typename Word> void copy_ends(std::byte* to, const std::byte* from, size_t size) {
    std::memcpy(to, from, sizeof(Word));
    std::memcpy(to + size - sizeof(Word), from + size - sizeof(Word), sizeof(Word));
}

} // namespace detail

/// Whether walking through two buffers in step would make every access miss QEMU's TLB.
bool would_collide(const std::byte* one, const std::byte* other);

inline void copy(std::byte* to, const std::byte* from, size_t size) {
    constexpr size_t long_size = 512;
    if (size - 8 <= 8) {
        detail::copy_ends<uint64_t>(to, from, size);
    } else if (size - 4 < 4) {
        detail::copy_ends<uint32_t>(to, from, size);
    } else if (size >= long_size) {
        detail::long_copy.load(std::memory_order_relaxed)(to, from, size);
    } else if (size > 0) {
        std::memcpy(to, from, size);
    }
}

} // namespace barempi::sys
