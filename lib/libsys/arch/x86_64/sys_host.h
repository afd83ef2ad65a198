// What the host's commands need to know of Linux on x86-64.
#pragma once

#include "libsys/abi.h"

#include <cpuid.h>
#include <sys/ucontext.h>
#include <sys/user.h>

namespace barempi::sys::arch {

/// /dev/kvm may open on a machine without this, and is then far slower than QEMU's emulator.
inline bool may_have_virtualization() {
    std::array<unsigned, 4> r{};
    const bool vmx = __get_cpuid(1, r.data(), &r[1], &r[2], &r[3]) != 0 && (r[2] & 1 << 5) != 0;
    const bool svm =
        __get_cpuid(0x80000001, r.data(), &r[1], &r[2], &r[3]) != 0 && (r[2] & 1 << 2) != 0;
    return vmx || svm;
}

inline Registers registers_from(const user_regs_struct& r) {
    return {{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
             r.r12, r.r13, r.r14, r.r15, r.rip},
            r.rip,
            r.rsp,
            r.fs_base};
}

inline Registers registers_from(const mcontext_t& context) {
    constexpr std::array order{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                               REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                               REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    auto value_of = [&](int name) { return static_cast<uint64_t>(context.gregs[name]); };
    Registers registers{{}, value_of(REG_RIP), value_of(REG_RSP)};
    std::ranges::transform(order, registers.numbered.begin(), value_of);
    return registers;
}

} // namespace barempi::sys::arch
