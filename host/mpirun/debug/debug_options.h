// What --gdb and --core-dir ask for.
#pragma once

#include "libformats/process.h"

#include <optional>
#include <string>

namespace barempi::host {

struct DebugOptions {
    formats::ProcessId rank = formats::ProcessId::none;
    bool awaits_crash = false;
    std::optional<std::string> core_folder;

    bool wants_gdb() const { return awaits_crash || rank != formats::ProcessId::none; }
    bool is_wanted() const { return wants_gdb() || core_folder; }
};

} // namespace barempi::host
