// Privileged x86 instructions as functions.
#pragma once

#include <cstdint>
#include <type_traits>

namespace barempi::kernel::arch {

struct Cpuid {
    uint32_t eax, ebx, ecx, edx;
};

/// Gives zeros for a leaf that the processor lacks.
inline Cpuid cpuid(uint32_t leaf, uint32_t subleaf = 0) {
    const auto ask = [subleaf](uint32_t number) {
        Cpuid result{};
        asm volatile("cpuid"
                     : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
                     : "a"(number), "c"(subleaf));
        return result;
    };
    return leaf <= ask(leaf & 0xffff0000).eax ? ask(leaf) : Cpuid{};
}

constexpr bool bit(uint64_t word, unsigned index) {
    return (word >> index & 1) != 0;
}

inline bool has_hypervisor() {
    return bit(cpuid(1).ecx, 31);
}

enum class Msr : uint32_t {
    time_stamp = 0x10,
    apic_base = 0x1b,
    platform_info = 0xce,
    machine_check_capabilities = 0x179,
    machine_check_control = 0x17b,
    performance_control = 0x199,
    turbo_ratios = 0x1ad,
    first_bank_control = 0x400,
    hwp_enable = 0x770,
    hwp_capabilities = 0x771,
    hwp_request = 0x774,
    first_x2apic = 0x800,
    efer = 0xc0000080,
    star = 0xc0000081,
    lstar = 0xc0000082,
    flag_mask = 0xc0000084,
    fs_base = 0xc0000100,
    kernel_gs_base = 0xc0000102,
};

constexpr Msr operator+(Msr first, uint32_t count) {
    return Msr{static_cast<uint32_t>(first) + count};
}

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

template <typename Value = uint8_t>
void write_port(uint16_t port, std::type_identity_t<Value> value) {
    asm volatile("out %0, %1" : : "a"(value), "d"(port));
}

inline uint64_t read_cr4() {
    uint64_t value = 0;
    asm volatile("mov %%cr4, %0" : "=r"(value));
    return value;
}

inline void write_cr4(uint64_t value) {
    asm volatile("mov %0, %%cr4" : : "r"(value));
}

inline uint64_t fault_address() {
    uint64_t address = 0;
    asm volatile("mov %%cr2, %0" : "=r"(address));
    return address;
}

} // namespace barempi::kernel::arch
