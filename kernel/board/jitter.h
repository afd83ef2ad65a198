// Randomness for a machine without a generator, from the durations of a piece of work.
#pragma once

#include "kernel/random.h"
#include "libbase/function_ref.h"
#include "sys_arch.h"

#include <algorithm>
#include <array>

namespace barempi::kernel::board {

/// Returns false if the durations vary too little.
/// A duration counts, as an eighth of a bit, only if neither it nor its first two differences
/// repeat the last one's.
[[nodiscard]] inline bool stir_in_jitter(FunctionRef<void()> work) {
    constexpr unsigned wanted = 8 * 256;
    std::array<uint64_t, 4> last{};
    unsigned counted = 0;
    for (unsigned tries = 0; counted < wanted && tries < 32 * wanted; tries++) {
        work();
        std::array<uint64_t, 4> now{sys::arch::ticks()};
        for (size_t order = 1; order < now.size(); order++) {
            now[order] = now[order - 1] - last[order - 1];
        }
        counted += std::ranges::count(now, 0) == 0 && now[3] != last[3] ? 1 : 0;
        stir(bytes_of(last = now));
    }
    return counted == wanted;
}

} // namespace barempi::kernel::board
