// Time is a count of nanoseconds on a monotonic clock. State machines get it as an argument.
#pragma once

#include <cstdint>

namespace barempi {

using Nanoseconds = uint64_t;

constexpr Nanoseconds microsecond = 1000;
constexpr Nanoseconds millisecond = 1000 * microsecond;
constexpr Nanoseconds second = 1000 * millisecond;
constexpr Nanoseconds never = UINT64_MAX;

} // namespace barempi
