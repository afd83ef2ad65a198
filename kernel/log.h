// The console, and the end of the road.
#pragma once

#include "kernel/machine.h"
#include "libbase/text.h"

namespace barempi::kernel {

template <typename... Parts> void log(const Parts&... parts) {
    board::write_console(Text("kernel: ", parts..., "\n").view());
}

template <typename... Parts> [[noreturn]] void panic(const Parts&... parts) {
    log("panic: ", parts...);
    board::reset();
}

} // namespace barempi::kernel
