// Copies to and from aliases, at addresses that a rank has named and may have taken away.
#pragma once

#include <cstddef>

namespace barempi::core {

/// Installs the handler that `guarded_copy` needs. Any other fault still ends the process.
void catch_faults_of_copies();
/// Returns false if it has faulted in an alias. Only one thread may use it.
[[nodiscard]] bool guarded_copy(std::byte* to, const std::byte* from, size_t size);

} // namespace barempi::core
