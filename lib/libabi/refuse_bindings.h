// Ends a program that uses bindings of another MPI's which we lack.
#pragma once

#include <string_view>
#include <unistd.h>

namespace barempi::abi {

[[noreturn, gnu::always_inline]] inline void end_with(std::string_view line) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, line.data(), line.size());
    _exit(1);
}

[[noreturn, gnu::always_inline]] inline void refuse_cxx() {
    end_with("BareMPI: this program uses another MPI's C++ bindings, which BareMPI lacks; "
             "rebuild it with MPI's C functions\n");
}

} // namespace barempi::abi
