// What a debugger needs of a halted process's memory, and only the process itself can do.
#pragma once

#include "libformats/debug.h"

namespace barempi::liblinux {

/// Writes within one page. If other ranks share that page, this process first gets a copy of it.
bool patch_memory(uint64_t address, Bytes data);
/// Carries out an Order to list memory. It leaves out pages that have never been touched.
void list_memory(uint64_t from, formats::debug::Mailbox& result);

} // namespace barempi::liblinux
