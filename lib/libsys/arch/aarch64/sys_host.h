// What the host's commands need to know of Linux on AArch64.
#pragma once

#include "libsys/abi.h"

#include <sys/ucontext.h>
#include <sys/user.h>

namespace barempi::sys::arch {

/// Linux offers /dev/kvm only where the processor can do it.
inline bool may_have_virtualization() {
    return true;
}

/// It takes a user_regs_struct or an mcontext_t.
Registers registers_from(const auto& r) {
    Registers registers{.instruction = r.pc, .stack = r.sp};
    *std::ranges::copy(r.regs, registers.numbered.begin()).out = r.sp;
    return registers;
}

} // namespace barempi::sys::arch
