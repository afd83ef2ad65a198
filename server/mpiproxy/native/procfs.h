// Reads Linux's /proc. What has ended meanwhile, or may not be read, reads as empty.
#pragma once

#include <string>
#include <sys/types.h>
#include <vector>

namespace barempi::proxy::procfs {

std::vector<pid_t> processes();
std::vector<pid_t> threads_of(pid_t process);

/// Returns the text of /proc/ID/NAME, for a process or a thread.
std::string text_of(pid_t id, std::string_view name);
/// What follows a label in the text of a `status` file.
std::string field_of(const std::string& status, std::string_view label);
/// Whether the text of a `status` file gives one of these letters as the state.
bool shows_state(const std::string& status, std::string_view letters);

} // namespace barempi::proxy::procfs
