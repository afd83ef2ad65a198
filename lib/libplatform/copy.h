// Copies message data. Short copies are inline. Long ones use memcpy, unless libemulator finds a
// faster routine at first use.
#pragma once

#include "libbase/bytes.h"

#include <atomic>
#include <cstring>
#include <initializer_list>

namespace barempi::sys {

namespace detail {

using CopyRoutine = void* (*)(void*, const void*, size_t);
extern std::atomic<CopyRoutine> long_copy;

/// Copies between one and two Words' worth of bytes, as a first and a last Word that may overlap.
template <typename Word> void copy_ends(std::byte* to, const std::byte* from, size_t size) {
    std::memcpy(to, from, sizeof(Word));
    std::memcpy(to + size - sizeof(Word), from + size - sizeof(Word), sizeof(Word));
}

} // namespace detail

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

inline void gather(std::byte* to, std::initializer_list<Bytes> parts) {
    for (const Bytes part : parts) {
        copy(to, part.data(), part.size());
        to += part.size();
    }
}

} // namespace barempi::sys
