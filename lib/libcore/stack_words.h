// What a backtrace needs of a stack, without the data between. Freestanding.
//
// An unwinder reads return addresses and saved frame pointers. So only the words that point into
// code or further up the stack are kept, and a frame of many megabytes costs nothing.
#pragma once

#include "libformats/stack_word.h"
#include "libsys/abi.h"

namespace barempi::core {

/// `ranges` are in ascending order.
inline bool any_covers(std::span<const Range> ranges, uint64_t address) {
    const auto found = std::ranges::upper_bound(ranges, address, {}, &Range::end);
    return found != ranges.end() && found->begin <= address;
}

/// `page_at(address)` gives that page of the thread's memory, or nothing. Returns how much of
/// `out` is filled, in ascending order.
template <typename PageAt>
size_t sift_stack(const sys::Registers& registers, Range program, std::span<const Range> libraries,
                  PageAt page_at, std::span<formats::StackWord> out) {
    using sys::page_size;
    constexpr uint64_t stride = 64 * kib;
    constexpr uint64_t most_read = 64 * mib;
    // glibc puts a thread's TLS right above its stack, but the first thread's far below.
    const Range stack{registers.stack,
                      std::min(registers.stack + gib,
                               registers.tls > registers.stack ? registers.tls : UINT64_MAX)};

    // After an overflow, the stack pointer is somewhere below the stack.
    const uint64_t lowest = align_down(stack.begin, page_size);
    uint64_t first = lowest;
    while (first < stack.end && page_at(first).empty()) {
        first += stride;
    }
    while (first > lowest && !page_at(first - page_size).empty()) {
        first -= page_size;
    }

    size_t count = 0;
    for (uint64_t at = first; at < std::min(stack.end, first + most_read) && count < out.size();) {
        Bytes page = page_at(at);
        if (page.empty()) {
            break;
        }
        for (; const auto value = take<uint64_t>(page); at += sizeof(uint64_t)) {
            const Range target{*value, *value};
            if ((any_covers({&program, 1}, *value) || any_covers(libraries, *value) ||
                 (stack.covers(target) && *value > at)) &&
                at >= stack.begin && count < out.size()) {
                out[count++] = {at, *value};
            }
        }
    }
    return count;
}

} // namespace barempi::core
