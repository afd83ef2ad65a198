// What an architecture supplies for signals and for new processes.
#pragma once

#include "liblinux/task.h"

namespace barempi::liblinux {

/// The registers of the vector unit, which liblinux never uses, and the kernel's traps leave alone.
struct alignas(64) VectorState {
    std::array<std::byte, 2688> bytes; ///< As much as AVX-512 needs.

    void save();
    void load() const;
};

struct Delivery {
    SignalInfo info;
    SignalAction action;
    SignalSet mask; ///< The one to go back to.
    SignalStack signal_stack;
    uint64_t top; ///< The frame goes below this.
};

/// A program may use this much below its stack pointer.
extern const uint64_t red_zone;
/// A function finds this much pushed by its call.
extern const uint64_t return_address_size;
extern const uint64_t largest_signal_frame;
/// A breakpoint leaves the instruction pointer this far beyond itself.
extern const uint64_t breakpoint_advance;
/// The flag that makes the processor stop after one instruction, or 0 if a program has none.
extern const uint64_t step_flag;

/// Saves a thread's registers in Linux's signal frame, and changes them to a call of the handler.
void enter_handler(sys::Registers& registers, const Delivery& delivery);
/// Takes the registers of a call of rt_sigreturn back to those in the frame, and returns its mask.
SignalSet leave_handler(sys::Registers& registers);

} // namespace barempi::liblinux
