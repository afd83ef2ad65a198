// What the kernel's tests do differently on AArch64.
#pragma once

#include <array>
#include <cstdint>
#include <sched.h>

constexpr std::array<uint8_t, 4> return_instruction{0xc0, 0x03, 0x5f, 0xd6};
constexpr uint64_t kernel_code = 0xffffff8000080000;
constexpr uint64_t stack_bias = 0;

/// User mode cannot ask the processor.
inline unsigned core_number() {
    return sched_getcpu();
}

/// Keeps 32 bytes in vector registers for that many turns of a loop.
inline void hold_in_vectors(const void* in, void* out, uint64_t turns) {
    asm volatile("ldp q0, q31, [%1]; 1: subs %0, %0, #1; b.ne 1b; stp q0, q31, [%2]"
                 : "+r"(turns)
                 : "r"(in), "r"(out)
                 : "v0", "v31", "cc", "memory");
}

/// Through the watchdog, at its address in the kernel's map.
inline void reset_the_machine() {
    *reinterpret_cast<volatile uint32_t*>(0xffffff803f10001c) = 0x5a000020;
}

[[gnu::always_inline, gnu::artificial]] inline void illegal_instruction() {
    asm volatile("udf #0");
}
