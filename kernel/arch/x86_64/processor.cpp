// Intel SDM volume 2, "CPUID", and volume 3, "Power and Thermal Management" and "Machine-Check
// Architecture"; AMD APM volume 3, appendix E.
#include "kernel/arch/x86_64/processor.h"

#include "kernel/arch/x86_64/instructions.h"
#include "kernel/random.h"

#include <algorithm>
#include <array>

namespace barempi::kernel::arch {
namespace {

bool is_intel() {
    return as_text(bytes_of(cpuid(0).ebx)) == "Genu";
}

std::optional<uint64_t> rdrand() {
    // Intel's guide to the generator takes ten failures in a row for a broken one.
    for (int attempt = 0; attempt < 100; attempt++) {
        uint64_t value = 0;
        bool is_valid = false;
        asm volatile("rdrand %0" : "=r"(value), "=@ccc"(is_valid));
        if (is_valid) {
            return value;
        }
    }
    return std::nullopt;
}

} // namespace

unsigned thread_bits() {
    constexpr uint32_t thread_level = 1;
    if (const Cpuid lowest = cpuid(0xb); lowest.ebx != 0) {
        return (lowest.ecx >> 8 & 0xff) == thread_level ? lowest.eax & 0x1f : 0;
    }
    const bool has_amd_topology = bit(cpuid(0x80000001).ecx, 22);
    return has_amd_topology ? std::bit_width(cpuid(0x8000001e).ebx >> 8 & 0xff) : 0;
}

uint64_t stated_tick_rate() {
    if (const Cpuid crystal = cpuid(0x15);
        crystal.eax != 0 && crystal.ebx != 0 && crystal.ecx != 0) {
        return uint64_t{crystal.ecx} * crystal.ebx / crystal.eax;
    }
    return (cpuid(0x16).eax & 0xffff) * uint64_t{1'000'000};
}

/// Some AMD processors report success, and give all ones every time.
bool stir_in_rdrand() {
    std::array<uint64_t, 16> words{};
    for (uint64_t& word : words) {
        word = bit(cpuid(1).ecx, 30) ? rdrand().value_or(0) : 0;
    }
    stir(bytes_of(words));
    return std::ranges::adjacent_find(words) == words.end();
}

/// Without this, a hardware error resets the machine instead of causing a panic.
void enable_machine_checks() {
    constexpr uint64_t machine_check_enable = 1 << 6;
    const Cpuid features = cpuid(1);
    if (bit(features.edx, 14)) {
        const uint64_t capabilities = read_msr(Msr::machine_check_capabilities);
        if (bit(capabilities, 8)) {
            write_msr(Msr::machine_check_control, UINT64_MAX);
        }
        // Before Nehalem, which brought SSE 4.2, the first bank is the firmware's.
        const uint32_t first = is_intel() && !bit(features.ecx, 20) ? 1 : 0;
        for (uint32_t bank = first; bank < std::min<uint32_t>(capabilities & 0xff, 32); bank++) {
            write_msr(Msr::first_bank_control + 4 * bank, UINT64_MAX);
            write_msr(Msr::first_bank_control + 4 * bank + 1, 0); // Its status.
        }
    }
    if (bit(features.edx, 7)) {
        write_cr4(read_cr4() | machine_check_enable);
    }
}

/// Intel's cores keep the rate that the firmware has set, which may be their lowest. AMD's start at
/// their highest. A halted core still saves power.
void run_at_full_speed() {
    if (!is_intel() || has_hypervisor()) {
        return;
    }
    const uint32_t power = cpuid(6).eax;
    const uint32_t features = cpuid(1).ecx;
    if (bit(power, 7)) { // Hardware P-states, with a preference of 0, which is for speed.
        write_msr(Msr::hwp_enable, 1);
        const uint64_t levels = read_msr(Msr::hwp_capabilities);
        write_msr(Msr::hwp_request, (levels & 0xff) << 8 | (levels >> 24 & 0xff));
    } else if (bit(features, 7) &&
               bit(features, 28)) { // SpeedStep with AVX: Sandy Bridge and later.
        const uint64_t ratio =
            bit(power, 1) ? read_msr(Msr::turbo_ratios) : read_msr(Msr::platform_info) >> 8;
        write_msr(Msr::performance_control, (ratio & 0xff) << 8);
    }
}

} // namespace barempi::kernel::arch
