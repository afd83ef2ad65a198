// A program on the host's disk: is it one that a node can run, and what travels to the node.
#pragma once

#include "libwire/key.h"

#include <vector>

namespace barempi::host {

struct PackedProgram {
    uint16_t machine;
    /// The size after decompression. The symbols are cut off, and stay on the host.
    uint64_t size;
    wire::ContentHash hash;
    std::vector<std::byte> frame; ///< LZ4.
};

/// Throws a Problem that says what to do, unless the path is a file that we may execute.
void check_executable(const std::string& path);
/// Strips and compresses a program. Throws a Problem unless it is a static ELF program.
PackedProgram pack_program(const std::string& path);

std::string machine_name(uint16_t machine);

} // namespace barempi::host
