// Privileged x86 instructions as functions.
#pragma once

#include <cstdint>

namespace barempi::kernel::arch {

struct Cpuid {
    uint32_t eax, ebx, ecx, edx;
};

inline Cpuid cpuid(uint32_t leaf, uint32_t subleaf = 0) {
    Cpuid result{};
    asm volatile("cpuid"
                 : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
                 : "a"(leaf), "c"(subleaf));
    return result;
}

enum class Msr : uint32_t {
    apic_base = 0x1b,
    efer = 0xc0000080,
    star = 0xc0000081,
    lstar = 0xc0000082,
    flag_mask = 0xc0000084,
    fs_base = 0xc0000100,
    kernel_gs_base = 0xc0000102,
};

inline uint64_t read_msr(Msr msr) {
    uint32_t low = 0;
    uint32_t high = 0;
    asm volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
    return uint64_t{high} << 32 | low;
}

inline void write_msr(Msr msr, uint64_t value) {
    asm volatile("wrmsr" : : "c"(msr), "a"(static_cast<uint32_t>(value)), "d"(value >> 32));
}

template <typename Value> Value read_port(uint16_t port) {
    Value value;
    asm volatile("in %1, %0" : "=a"(value) : "d"(port));
    return value;
}

inline void write_port(uint16_t port, uint8_t value) {
    asm volatile("out %0, %1" : : "a"(value), "d"(port));
}

inline uint64_t fault_address() {
    uint64_t address = 0;
    asm volatile("mov %%cr2, %0" : "=r"(address));
    return address;
}

} // namespace barempi::kernel::arch
