// A thread, as far as a backtrace needs it. The symbols are on the host, so mpirun unwinds it.
#pragma once

#include "libbase/fields.h"
#include "libcore/stack_words.h"

#include <vector>

namespace barempi::core {

struct ThreadView {
    sys::Registers registers;
    bool stack_is_missing = false; ///< The stack pointer points at nothing.
    std::vector<StackWord> stack;

    BAREMPI_FIELDS(registers, stack_is_missing, stack)
};

constexpr unsigned most_viewed_threads = 16;

} // namespace barempi::core
