// A program on the host's disk: is it one that a node can run, and what travels to the node.
#pragma once

#include "libwire/key.h"

#include <vector>

namespace barempi::host {

struct PackedProgram {
    uint16_t machine;
    uint64_t size; ///< Decompressed, and without symbols, which stay on the host.
    wire::ContentHash hash;
    std::vector<std::byte> frame; ///< LZ4.
};

/// Throws a Problem that names the cure, unless it is a file that we may execute.
void check_executable(const std::string& path);
/// Likewise, unless it is a static ELF program.
PackedProgram pack_program(const std::string& path);

std::string machine_name(uint16_t machine);

} // namespace barempi::host
