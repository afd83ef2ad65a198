// A thread, as far as a backtrace needs it. The symbols are on the host, so mpirun unwinds it.
#pragma once

#include "libbase/fields.h"
#include "libformats/stack_word.h"
#include "libsys/abi.h"

#include <string>
#include <vector>

namespace barempi::formats {

/// Executable pages of a file on the host, as a line of /proc/PID/maps gives them.
struct CodeMapping {
    Range pages;
    uint64_t offset = 0;
    std::string path;

    BAREMPI_FIELDS(pages, offset, path)
};

struct ThreadView {
    sys::Registers registers;
    bool stack_is_missing = false; ///< The stack pointer points at unmapped memory.
    std::vector<StackWord> stack;
    std::vector<CodeMapping> libraries{}; ///< Only those that the thread may be in.
    std::string program{}; ///< On the host, if it is not the one that the rank has started with.

    /// Keeps those of a process's mappings that a register or a word of the stack points into.
    void choose_libraries(std::span<const CodeMapping> all) {
        for (const CodeMapping& mapping : all) {
            auto is_in = [&](uint64_t value) { return mapping.pages.covers({value, value}); };
            if (is_in(registers.instruction) || std::ranges::any_of(registers.numbered, is_in) ||
                std::ranges::any_of(stack, is_in, &StackWord::value)) {
                libraries.push_back(mapping);
            }
        }
    }

    BAREMPI_FIELDS(registers, stack_is_missing, stack, libraries, program)
};

constexpr unsigned most_viewed_threads = 16;

} // namespace barempi::formats
