// What the host's commands need to know of Linux on x86-64.
#pragma once

#include "libsys/abi.h"

#include <cpuid.h>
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

} // namespace barempi::sys::arch
