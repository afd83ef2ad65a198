// What the portable kernel needs from an architecture and from a board. A port implements these,
// supplies the types of "kernel_arch.h", and calls the functions of "kernel/entry.h".
#pragma once

#include "kernel/address.h"
#include "kernel_arch.h"

namespace barempi::kernel {

/// The linker script puts it first.
extern "C" const sys::KernelHeader image_begin;

namespace arch {

/// Gives a new root table the kernel's own mappings.
void add_kernel_mappings(Physical root);
/// Switches to a root table, or to the kernel's own, and forgets all user translations.
void load_root(std::optional<Physical> root);
/// Flushes the user translations of every core at once, without interrupting them. Only an
/// architecture with PageEntry::break_before_make defines this.
void forget_translations_everywhere();
/// Makes instruction fetches on every core see what was written to these frames.
void publish_code(Physical first, uint64_t size);

/// Moves the state that a trap leaves in the processor: vector registers and TLS.
void switch_registers(Context* from, const Context& to);
/// Sets the TLS pointer of the thread that is running.
void set_tls(Context& context, uint64_t address);

/// Returns the registers in a frame. The TLS pointer is not among them, and `tls_of` gives it.
sys::Registers registers_of(const Frame& frame);
uint64_t tls_of(const Context& context);
/// The reverse of `registers_of`. Of the flags it takes only those that a program can set.
void set_registers(Frame& frame, const sys::Registers& registers);
/// Makes a thread go on as if it had called a function, on another stack.
void enter_function(Frame& frame, UserAddress function, UserAddress stack);

[[noreturn]] void resume(CoreState& core, Context& context);
/// Halts until an interrupt, whose handler does not return here.
[[noreturn]] void idle();

/// Makes a core enter the kernel.
void interrupt_core(sys::CoreId core);
/// Arms this core's timer for one interrupt after `delay`. The interrupt may come early.
void set_timer(Nanoseconds delay);
/// Reads or writes an I/O port of 1, 2 or 4 bytes. Returns nothing if there is no such port.
std::optional<uint32_t> access_port(uint16_t port, uint64_t size, std::optional<uint32_t> value);

} // namespace arch

namespace board {

void write_console(std::string_view text);
/// Starts the clock and the other cores, and fills in their part of the node's facts.
void start(sys::NodeInfo& info);
/// Unmasks a level-triggered interrupt line, which was masked when it fired.
void unmask_interrupt(unsigned line);
/// Leaves the time to read a panic's message, if a reset would wipe it out.
void linger();
[[noreturn]] void reset();
/// Stops the other cores, and starts another kernel as docs/protocols.md lays down.
[[noreturn]] void hand_over(Physical kernel, Range archive);

} // namespace board

} // namespace barempi::kernel
