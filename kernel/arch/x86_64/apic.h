// The local APIC: each core's timer, and interrupts between cores (Intel SDM volume 3, "APIC").
#pragma once

#include "kernel/machine.h"

namespace barempi::kernel::arch::apic {

void prepare();
/// Of those that an interrupt can reach.
uint32_t highest_id();
/// It also puts this core's APIC into the mode that `prepare` has chosen.
uint32_t own_id();
void start_this_core();
void end_of_interrupt();

void send_init(uint32_t apic_id);
void send_startup(uint32_t apic_id, Physical code);

/// These calibrate the timer. The board starts it counting, reads `count` twice, and passes the
/// difference and the time between to `set_rate`.
void start_counting();
uint32_t count();
void set_rate(uint64_t counts, Nanoseconds duration);

/// Where a PCI device writes to interrupt a core.
constexpr uint64_t message_address(uint32_t apic_id) {
    return 0xfee00000 | apic_id << 12;
}

} // namespace barempi::kernel::arch::apic
