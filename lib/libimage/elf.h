// Reads what it takes to load an ELF program, and trusts none of it. Freestanding: the core
// server loads with it, and mpirun uses it to refuse a file before a node has booted.
#pragma once

#include "libbase/result.h"
#include "libsys/abi.h"

namespace barempi::image {

constexpr uint64_t largest_program = 256 * mib;
constexpr uint64_t position_independent_base = 4 * mib;

enum class ElfError : uint8_t {
    not_elf,
    script,
    not_64_bit,
    not_executable,
    truncated,
    malformed,
};

struct Segment {
    Range memory;
    Range file;
    sys::Access access;

    Range pages() const {
        return {align_down(memory.begin, sys::page_size), align_up(memory.end, sys::page_size)};
    }
};

struct ElfProgram {
    static constexpr size_t max_segments = 16;

    uint16_t machine = 0;
    uint64_t entry = 0;
    uint64_t headers_address = 0; ///< Where the program headers are, once loaded.
    uint16_t header_count = 0;
    bool executable_stack = false;
    /// Where the file has the path of its dynamic linker. It is empty for a static program.
    Range interpreter{};
    uint64_t loaded_file_size = 0; ///< The file's bytes beyond this are symbols and the like.

    std::array<Segment, max_segments> segment_storage{};
    size_t segment_count = 0;

    /// The loadable segments, in ascending order. No two share a page.
    std::span<const Segment> segments() const { return {segment_storage.data(), segment_count}; }
    /// The addresses from the first executable segment to the end of the last.
    Range code() const;
};

/// Every segment must lie in `allowed`. A position-independent program is placed near its start.
Result<ElfProgram, ElfError> parse_elf(Bytes file, Range allowed = sys::layout::program);

/// Removes the references to section headers from a file cut to `loaded_file_size`.
void forget_sections(MutableBytes file);

} // namespace barempi::image
