// A thread, as far as a backtrace needs it. The symbols are on the host, so mpirun unwinds it.
#pragma once

#include "libbase/fields.h"
#include "libformats/stack_word.h"
#include "libsys/abi.h"

#include <vector>

namespace barempi::formats {

struct ThreadView {
    sys::Registers registers;
    bool stack_is_missing = false; ///< The stack pointer points at unmapped memory.
    std::vector<StackWord> stack;

    BAREMPI_FIELDS(registers, stack_is_missing, stack)
};

constexpr unsigned most_viewed_threads = 16;

} // namespace barempi::formats
