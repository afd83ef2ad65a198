// What differs among x86 processors: threads, clock rates, machine checks and random numbers.
#pragma once

#include <cstdint>

namespace barempi::kernel::arch {

/// How many low bits of an APIC id tell the threads of one physical core apart.
unsigned thread_bits();
/// The rate of the time-stamp counter in Hz, or 0 if the processor does not tell.
uint64_t stated_tick_rate();
/// Returns false if RDRAND is missing or broken.
bool stir_in_rdrand();

// Each core calls these two.
void enable_machine_checks();
void run_at_full_speed();

} // namespace barempi::kernel::arch
