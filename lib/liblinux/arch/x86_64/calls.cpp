// The Linux calls that x86-64 has and AArch64 has not.
#include "liblinux/linux.h"

#include <asm/prctl.h>

namespace barempi::liblinux {

Answer arch_call(const Call& call) {
    switch (call.number) {
    case __NR_arch_prctl:
        return call.integer(0) == ARCH_SET_FS &&
                       sys::kernel::thread_set(sys::ThreadSetting::tls, call.arguments[1]) ==
                           sys::Error::none
                   ? 0
                   : -EINVAL;
    case __NR_time: {
        const auto seconds = static_cast<int64_t>(wall_time() / second);
        if (auto* out = call.pointer<int64_t>(0)) {
            *out = seconds;
        }
        return seconds;
    }
    case __NR_readlink: // Every program asks for /proc/self/exe as it starts, and does without.
        return -ENOENT;
    default:
        return std::nullopt;
    }
}

std::span<const NamedCall> arch_call_names() {
    static constexpr std::array names{
        NamedCall{__NR_fork, "fork"},     NamedCall{__NR_vfork, "vfork"},
        NamedCall{__NR_open, "open"},     NamedCall{__NR_access, "access"},
        NamedCall{__NR_mkdir, "mkdir"},   NamedCall{__NR_unlink, "unlink"},
        NamedCall{__NR_rename, "rename"}, NamedCall{__NR_dup2, "dup2"},
        NamedCall{__NR_alarm, "alarm"},   NamedCall{__NR_poll, "poll"},
    };
    return names;
}

} // namespace barempi::liblinux
