// Runs another program's command to its end.
#pragma once

#include "libposix/child.h"

namespace barempi::host {

/// Looks for `command.arguments[0]` on the PATH. Throws a Problem that names the Debian `packages`
/// if it is missing, or with the tool's complaint if it fails.
void run_tool(posix::Command command, std::string_view packages, Bytes input = {});

} // namespace barempi::host
