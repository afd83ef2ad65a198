// What an architecture supplies for Linux's threads.
#pragma once

#include "liblinux/linux.h"

namespace barempi::liblinux {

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

/// Puts what a new thread needs to return from the same call below its stack pointer, and returns
/// the address for `liblinux_thread_entry` to start with.
uint64_t copy_call_frame(const Call& call, uint64_t stack);
/// A new thread starts here. It gets its TLS pointer as its argument, and calls
/// `liblinux_thread_start` with it.
extern "C" const std::byte liblinux_thread_entry[];

} // namespace barempi::liblinux
