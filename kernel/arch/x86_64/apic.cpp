#include "kernel/arch/x86_64/apic.h"

#include "kernel/arch/x86_64/cpu.h"
#include "kernel/arch/x86_64/instructions.h"
#include "kernel/core.h"
#include "sys_arch.h"

namespace barempi::kernel::arch {
namespace {

enum class Register : uint32_t {
    id = 0x20,
    task_priority = 0x80,
    end_of_interrupt = 0xb0,
    spurious = 0xf0,
    command = 0x300,
    destination = 0x310,
    timer = 0x320,
    legacy_line = 0x350,
    initial_count = 0x380,
    current_count = 0x390,
    divider = 0x3e0,
};

constexpr uint64_t x2apic_mode = 1 << 10;
constexpr uint32_t masked = 1 << 16;
constexpr uint32_t level_assert = 1 << 14;

constinit volatile uint32_t* registers = nullptr; // It is null in x2APIC mode, which has MSRs.
constinit uint64_t counts_per_ns_32 = 0;          // Times 2^32.

Msr msr_of(Register name) {
    return Msr::first_x2apic + static_cast<uint32_t>(name) / 16;
}

uint32_t read(Register name) {
    return registers ? registers[static_cast<uint32_t>(name) / sizeof(uint32_t)]
                     : read_msr(msr_of(name));
}

void write(Register name, uint32_t value) {
    if (registers) {
        registers[static_cast<uint32_t>(name) / sizeof(uint32_t)] = value;
    } else {
        write_msr(msr_of(name), value);
    }
}

void send(uint32_t apic_id, uint32_t command) {
    constexpr uint32_t pending = 1 << 12;
    if (!registers) {
        asm volatile("mfence; lfence" : : : "memory"); // This MSR does not wait for earlier stores.
        write_msr(msr_of(Register::command), uint64_t{apic_id} << 32 | command | level_assert);
        return;
    }
    while ((read(Register::command) & pending) != 0) {
        sys::arch::relax();
    }
    write(Register::destination, apic_id << 24);
    write(Register::command, command | level_assert);
}

} // namespace

/// Real machines keep the firmware's choice, which may be locked. Under a hypervisor MSRs are
/// faster.
void apic::prepare() {
    const uint64_t base = read_msr(Msr::apic_base);
    if ((base & x2apic_mode) == 0 && !(has_hypervisor() && bit(cpuid(1).ecx, 21))) {
        registers = static_cast<volatile uint32_t*>(map_registers({base & 0xfffff000}));
    }
}

uint32_t apic::highest_id() {
    return registers ? 0xfe : UINT32_MAX - 1;
}

uint32_t apic::own_id() {
    if (registers) {
        return read(Register::id) >> 24;
    }
    write_msr(Msr::apic_base, read_msr(Msr::apic_base) | x2apic_mode);
    return read(Register::id);
}

void apic::start_this_core() {
    constexpr uint32_t enabled = 1 << 8;
    constexpr uint32_t divide_by_one = 0xb;
    write(Register::spurious, enabled | vector::spurious);
    write(Register::task_priority, 0);
    write(Register::legacy_line, masked);
    write(Register::divider, divide_by_one);
    write(Register::timer, vector::timer);
}

void apic::end_of_interrupt() {
    write(Register::end_of_interrupt, 0);
}

void apic::send_init(uint32_t apic_id) {
    send(apic_id, 5 << 8);
}

void apic::send_startup(uint32_t apic_id, Physical code) {
    send(apic_id, 6 << 8 | code.value / page_size);
}

void apic::start_counting() {
    write(Register::timer, masked | vector::timer);
    write(Register::initial_count, UINT32_MAX);
}

uint32_t apic::count() {
    return UINT32_MAX - read(Register::current_count);
}

void apic::set_rate(uint64_t counts, Nanoseconds duration) {
    counts_per_ns_32 = (counts << 32) / duration;
    write(Register::initial_count, 0);
    write(Register::timer, vector::timer);
}

void set_timer(Nanoseconds delay) {
    const __uint128_t counts = (__uint128_t{delay} * counts_per_ns_32 >> 32) + 1;
    write(Register::initial_count,
          static_cast<uint32_t>(std::min<__uint128_t>(counts, UINT32_MAX)));
}

void interrupt_core(sys::CoreId core) {
    send(cores()[static_cast<size_t>(core)]->arch.apic_id, vector::wake_up);
}

} // namespace barempi::kernel::arch
