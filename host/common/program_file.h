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
    std::string interpreter{};    ///< Its dynamic linker. Empty for a static program.
};

/// Throws a Problem that says what to do, unless the path is a file that we may execute.
void check_executable(const std::string& path);
/// Strips and compresses a program. Throws a Problem unless it is an ELF program.
PackedProgram pack_program(const std::string& path);

/// Makes an LZ4 frame that states the size of its content.
std::vector<std::byte> compress(Bytes content);

std::string machine_name(uint16_t machine);

} // namespace barempi::host
