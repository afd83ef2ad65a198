// Lays out the stack that the System V ABI promises a new process: argument count, arguments,
// environment and auxiliary vector, with the strings above them.
#pragma once

#include "libsys/abi.h"

#include <elf.h>

namespace barempi::core {

struct AuxiliaryEntry {
    uint64_t type;
    uint64_t value;
};

struct InitialStack {
    static constexpr size_t random_size = 16;

    Bytes strings; ///< The arguments, then the environment, each ended by NUL.
    uint64_t argument_count;
    std::span<const AuxiliaryEntry> auxiliary; ///< `build` adds AT_RANDOM and AT_NULL to these.
    std::array<std::byte, random_size> random;

    uint64_t string_count() const { return std::ranges::count(strings, std::byte{0}); }

    bool valid() const {
        return argument_count > 0 && argument_count <= string_count() &&
               strings.back() == std::byte{0};
    }

    /// Its size in bytes is a multiple of 16, because the stack pointer must be one.
    uint64_t size() const {
        const uint64_t words = 1 + string_count() + 2 + 2 * (auxiliary.size() + 2);
        return align_up(words * sizeof(uint64_t) + random_size + strings.size(), 16);
    }

    /// Builds it below `top` with calls of `write(address, bytes)`.
    template <typename Write> void build(uint64_t top, Write write) const {
        const uint64_t strings_address = top - strings.size();
        const uint64_t random_address = strings_address - random_size;
        write(strings_address, strings);
        write(random_address, Bytes(random));

        std::array<uint64_t, 128> batch{};
        size_t count = 0;
        uint64_t address = top - size();
        auto flush = [&] {
            write(address, std::as_bytes(std::span(batch).first(count)));
            address += count * sizeof(uint64_t);
            count = 0;
        };
        auto push = [&](uint64_t word) {
            if (count == batch.size()) {
                flush();
            }
            batch[count++] = word;
        };

        push(argument_count);
        uint64_t index = 0;
        for (size_t at = 0; at < strings.size(); at = as_text(strings).find('\0', at) + 1) {
            push(strings_address + at);
            if (++index == argument_count) {
                push(0);
            }
        }
        push(0);
        for (auto [type, value] : auxiliary) {
            push(type);
            push(value);
        }
        for (uint64_t word :
             {uint64_t{AT_RANDOM}, random_address, uint64_t{AT_NULL}, uint64_t{0}}) {
            push(word);
        }
        flush();
    }
};

} // namespace barempi::core
