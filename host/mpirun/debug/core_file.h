// Writes a halted rank as an ELF core file, laid out as Linux does.
#pragma once

#include "host/mpirun/debug/processor.h"

namespace barempi::host {

/// The file appears whole or not at all. Throws a std::runtime_error that says why not.
void write_core_file(const std::string& path, const HaltedRank& rank, const Processor& processor,
                     const std::string& program);

} // namespace barempi::host
