// The few instructions that portable code needs, on x86-64.
#pragma once

#include <cstdint>
#include <string_view>

namespace barempi::sys::arch {

constexpr std::string_view name = "x86_64";
constexpr uint16_t elf_machine = 62;
/// AT_HWCAP. Programs ask CPUID instead.
constexpr uint64_t hardware_capabilities = 0;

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

/// Whether this is QEMU's emulator, which signs the hypervisor's leaf of CPUID "TCGTCGTCGTCG".
inline bool is_emulated() {
    uint32_t leaf = 0x40000000;
    uint32_t first = 0;
    uint32_t second = 0;
    uint32_t third = 0;
    asm("cpuid" : "+a"(leaf), "=b"(first), "+c"(second), "=d"(third));
    return first == 0x54474354 && second == 0x43544743 && third == 0x47435447;
}

/// Tells the processor that this is a spin loop.
inline void relax() {
    __builtin_ia32_pause();
}

} // namespace barempi::sys::arch
