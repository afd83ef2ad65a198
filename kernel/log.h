// The node's log, its console, and the kernel's panic.
#pragma once

#include "kernel/machine.h"
#include "libbase/text.h"

namespace barempi::kernel {

/// Adds to NodeInfo's log, where each line starts with the time since the boot.
void remember(std::string_view text);

template <typename... Parts> void log(const Parts&... parts) {
    const Text line("kernel: ", parts..., "\n");
    remember(line.view());
    board::write_console(line.view());
}

template <typename... Parts> [[noreturn]] void panic(const Parts&... parts) {
    log("panic: ", parts...);
    board::linger();
    board::reset();
}

} // namespace barempi::kernel
