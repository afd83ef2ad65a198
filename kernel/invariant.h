// Checks of what the kernel relies on. They stay on in every build, because going on after one has
// failed would corrupt memory.
#pragma once

#include <string_view>

namespace barempi::kernel {

/// The kernel defines this as a panic, and the tests on the host as an abort.
[[noreturn]] void invariant_broken(std::string_view invariant);

inline void assert_that(bool holds, std::string_view invariant) {
    if (!holds) [[unlikely]] {
        invariant_broken(invariant);
    }
}

} // namespace barempi::kernel
