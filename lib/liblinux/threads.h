// Linux's threads, and what an architecture supplies for them.
#pragma once

#include "liblinux/task.h"

namespace barempi::liblinux {

/// Makes the caller the one thread of its address space, with this state.
Thread& start_threads(Thread state);
/// Sets up the handlers and alarms of a new address space.
void start_process(Thread& first);
bool is_own_thread(uint32_t id);
uint32_t thread_count();
/// The top of the stack on which the thread takes its traps.
uint64_t trap_stack_of(const Thread& thread);
/// The same for the thread that `start_threads` makes.
uint64_t first_trap_stack();

[[noreturn]] void end_thread();
/// Returns once the others have finished their calls and ended. If one of them is doing the same,
/// it is the caller that ends.
void end_other_threads();
bool must_end(const Thread& thread);

struct CloneRequest {
    uint64_t flags, stack;
    int32_t* parent_word;
    std::atomic<uint32_t>* child_word;
    uint64_t tls;
};

/// Decodes the arguments of `clone`, whose order differs between architectures.
CloneRequest clone_request(const Call& call);
/// The TLS pointer of the calling thread, which has one.
uint64_t thread_pointer();
/// The same, or 0 for a first thread that has yet to set it.
uint64_t thread_pointer_if_any();

/// Puts what a new thread needs to return from the same call below its stack pointer, and returns
/// the address for `liblinux_thread_entry` to start with.
uint64_t copy_call_frame(const Call& call, uint64_t stack);
/// A new thread starts here. It gets its TLS pointer as its argument, and calls
/// `liblinux_thread_start` with it.
extern "C" const std::byte liblinux_thread_entry[];

} // namespace barempi::liblinux
