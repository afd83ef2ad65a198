// Talking to devices that see neither the processor's caches nor its order of accesses.
#pragma once

#include "libbase/bytes.h"

namespace barempi::sys::arch {

// Reads from two of a BCM2837's peripherals can come back in the wrong order (BCM2835 ARM
// Peripherals, section 1.3), so every access has its barrier.

inline uint32_t read_register(const volatile std::byte* address) {
    const uint32_t value = *reinterpret_cast<const volatile uint32_t*>(address);
    asm volatile("dsb sy" : : : "memory");
    return value;
}

/// The device sees this after all that was written before.
inline void write_register(volatile std::byte* address, uint32_t value) {
    asm volatile("dsb sy" : : : "memory");
    *reinterpret_cast<volatile uint32_t*>(address) = value;
}

/// Writes these bytes back to memory and drops them from every cache. Call it before a device
/// reads or writes them, and again after it wrote: the processor may have prefetched meanwhile.
/// Nothing else may share their cache lines.
inline void flush_cache(Bytes bytes) {
    const uint64_t end = address_of(bytes.data()) + bytes.size();
    for (uint64_t line = align_down(address_of(bytes.data()), cache_line); line < end;
         line += cache_line) {
        asm volatile("dc civac, %0" : : "r"(line) : "memory");
    }
    asm volatile("dsb sy" : : : "memory");
}

} // namespace barempi::sys::arch
