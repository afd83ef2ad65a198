// One word of a stack that a backtrace needs. Freestanding.
#pragma once

#include <cstddef>
#include <cstdint>

namespace barempi::formats {

struct StackWord {
    uint64_t address;
    uint64_t value;
};

constexpr size_t most_stack_words = 2048;

} // namespace barempi::formats
