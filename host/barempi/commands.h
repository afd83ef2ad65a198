// The subcommands of `barempi`. Each takes the words after its name, and returns the exit status.
#pragma once

#include "host/common/problem.h"

namespace barempi::host {

int up_command(const Words& words);
int status_command(const Words& words);
int log_command(const Words& words);
int update_command(const Words& words);
int reboot_command(const Words& words);
int check_command(const Words& words);
int scan_command(const Words& words);
int image_command(const Words& words);
int slurm_node_command(const Words& words);

} // namespace barempi::host
