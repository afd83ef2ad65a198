// The few instructions that portable code needs, on AArch64.
#pragma once

#include <cstdint>
#include <string_view>

namespace barempi::sys::arch {

constexpr std::string_view name = "aarch64";
constexpr uint16_t elf_machine = 183;
/// AT_HWCAP: floating point and Advanced SIMD.
constexpr uint64_t hardware_capabilities = 3;
/// The length of the instruction that makes a call.
constexpr uint64_t call_size = 4;

inline int64_t call(uint64_t number, uint64_t a = 0, uint64_t b = 0, uint64_t c = 0, uint64_t d = 0,
                    uint64_t e = 0) {
    register uint64_t x8 asm("x8") = number;
    register uint64_t x0 asm("x0") = a;
    register uint64_t x1 asm("x1") = b;
    register uint64_t x2 asm("x2") = c;
    register uint64_t x3 asm("x3") = d;
    register uint64_t x4 asm("x4") = e;
    asm volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return static_cast<int64_t>(x0);
}

inline uint64_t ticks() {
    uint64_t count = 0;
    // Without the `isb`, the processor could read the counter early.
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
    return count;
}

/// Orders the accesses to memory on either side as a device with coherent DMA sees them.
inline void order_for_devices() {
    asm volatile("dmb osh" : : : "memory");
}

/// Tells the processor that this is a spin loop.
inline void relax() {
    asm volatile("yield");
}

/// Starts to take a cache line away from the other cores.
inline void prefetch_for_writing(const void* address) {
    __builtin_prefetch(address, 1);
}

} // namespace barempi::sys::arch
