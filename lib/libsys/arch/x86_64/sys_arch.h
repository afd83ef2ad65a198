// The few instructions that portable code needs, on x86-64.
#pragma once

#include <cstdint>
#include <string_view>

namespace barempi::sys::arch {

constexpr std::string_view name = "x86_64";
constexpr uint16_t elf_machine = 62;
/// The value of AT_HWCAP. On x86-64, programs ask CPUID instead.
constexpr uint64_t hardware_capabilities = 0;
/// The length of the instruction that makes a call.
constexpr uint64_t call_size = 2;

inline int64_t call(uint64_t number, uint64_t a = 0, uint64_t b = 0, uint64_t c = 0, uint64_t d = 0,
                    uint64_t e = 0) {
    register uint64_t r10 asm("r10") = d;
    register uint64_t r8 asm("r8") = e;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
                 : "rcx", "r11", "memory");
    return static_cast<int64_t>(number);
}

inline uint64_t ticks() {
    return __builtin_ia32_rdtsc();
}

/// Orders the accesses to memory on either side as a device with coherent DMA sees them, except
/// for a read after a write.
inline void order_for_devices() {
    asm volatile("" : : : "memory");
}

/// Tells the processor that this is a spin loop.
inline void relax() {
    __builtin_ia32_pause();
}

/// Starts to take a cache line away from the other cores. GCC's built-in would ask for a shared
/// copy, unless it is told of a later processor. The earlier ones take this for a no-op.
inline void prefetch_for_writing(const void* address) {
    asm("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
}

} // namespace barempi::sys::arch
