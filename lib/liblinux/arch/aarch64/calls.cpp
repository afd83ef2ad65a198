// AArch64 has only the calls that every newer architecture of Linux has.
#include "liblinux/linux.h"

namespace barempi::liblinux {

Answer arch_call(const Call& /*call*/) {
    return std::nullopt;
}

std::span<const NamedCall> arch_call_names() {
    return {};
}

} // namespace barempi::liblinux
