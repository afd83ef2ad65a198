// What the kernel's tests do differently on x86-64.
#pragma once

#include <array>
#include <cpuid.h>
#include <cstdint>

constexpr std::array<uint8_t, 4> return_instruction{0xc3};
constexpr uint64_t kernel_code = 0xffffffff80100000;
constexpr uint64_t stack_bias = 8; // A function expects a return address on its stack.

/// As the processor itself tells it.
inline unsigned core_number() {
    std::array<unsigned, 4> r{};
    __get_cpuid(1, r.data(), &r[1], &r[2], &r[3]);
    return r[1] >> 24;
}

/// Keeps 32 bytes in vector registers for that many turns of a loop.
inline void hold_in_vectors(const void* in, void* out, uint64_t turns) {
    asm volatile("vmovdqu (%1), %%ymm15; 1: dec %0; jnz 1b; vmovdqu %%ymm15, (%2)"
                 : "+r"(turns)
                 : "r"(in), "r"(out)
                 : "xmm15", "memory");
}

inline void reset_the_machine() {
    asm volatile("outb %b0, %w1" : : "a"(6), "d"(0xcf9));
}

[[gnu::always_inline, gnu::artificial]] inline void illegal_instruction() {
    asm volatile("ud2");
}
