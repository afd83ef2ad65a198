// How the core server gives up.
#pragma once

#include "libbase/text.h"
#include "libsys/kernel.h"

namespace barempi::core {

/// Logs the reason and ends the core server. The kernel then panics, and the node reboots.
template <typename... Parts> [[noreturn]] void die(const Parts&... parts) {
    sys::kernel::log(Text("core: ", parts..., "\n").view());
    sys::kernel::exit(sys::Cause::exited, 1);
}

} // namespace barempi::core
