#include "kernel/arch/x86_64/apic.h"

#include "kernel/arch/x86_64/cpu.h"
#include "kernel/arch/x86_64/instructions.h"
#include "kernel/core.h"
#include "kernel/log.h"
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

constexpr uint32_t masked = 1 << 16;
constexpr uint32_t level_assert = 1 << 14;

constinit volatile uint32_t* registers = nullptr;
constinit uint64_t counts_per_ns_32 = 0; // Times 2^32.

volatile uint32_t& at(Register name) {
    return registers[static_cast<uint32_t>(name) / sizeof(uint32_t)];
}

void send(uint32_t apic_id, uint32_t command) {
    constexpr uint32_t pending = 1 << 12;
    while ((at(Register::command) & pending) != 0) {
        sys::arch::relax();
    }
    at(Register::destination) = apic_id << 24;
    at(Register::command) = command | level_assert;
}

} // namespace

void apic::prepare() {
    constexpr uint64_t x2apic_mode = 1 << 10;
    const uint64_t base = read_msr(Msr::apic_base);
    if ((base & x2apic_mode) != 0) {
        panic("the firmware has turned x2APIC mode on; turn it off in its settings");
    }
    registers = static_cast<volatile uint32_t*>(map_registers({base & 0xfffff000}));
}

uint32_t apic::own_id() {
    return at(Register::id) >> 24;
}

void apic::start_this_core() {
    constexpr uint32_t enabled = 1 << 8;
    constexpr uint32_t divide_by_one = 0xb;
    at(Register::spurious) = enabled | vector::spurious;
    at(Register::task_priority) = 0;
    at(Register::legacy_line) = masked;
    at(Register::divider) = divide_by_one;
    at(Register::timer) = vector::timer;
}

void apic::end_of_interrupt() {
    at(Register::end_of_interrupt) = 0;
}

void apic::send_init(uint32_t apic_id) {
    send(apic_id, 5 << 8);
}

void apic::send_startup(uint32_t apic_id, Physical code) {
    send(apic_id, 6 << 8 | code.value / page_size);
}

void apic::start_counting() {
    at(Register::timer) = masked | vector::timer;
    at(Register::initial_count) = UINT32_MAX;
}

uint32_t apic::count() {
    return UINT32_MAX - at(Register::current_count);
}

void apic::set_rate(uint64_t counts, Nanoseconds duration) {
    counts_per_ns_32 = (counts << 32) / duration;
    at(Register::initial_count) = 0;
    at(Register::timer) = vector::timer;
}

void set_timer(Nanoseconds delay) {
    const __uint128_t counts = (__uint128_t{delay} * counts_per_ns_32 >> 32) + 1;
    at(Register::initial_count) = static_cast<uint32_t>(std::min<__uint128_t>(counts, UINT32_MAX));
}

void interrupt_core(sys::CoreId core) {
    send(cores()[static_cast<size_t>(core)]->arch.apic_id, vector::wake_up);
}

} // namespace barempi::kernel::arch
