// A host call is a request from a rank to mpirun. It carries the number of its caller, which is a
// thread in liblinux or a call in libmpi, and the reply repeats that number.
#pragma once

#include <cstdint>

namespace barempi::formats {

/// This bit is set in the callers that libmpi uses. It tells mpirun that the request is one of
/// launcher.h, and not of files.h.
constexpr uint32_t launcher_caller = 1U << 31;
/// This one marks a request of processes.h, which the proxy carries out itself.
constexpr uint32_t process_caller = 1U << 30;
/// So the proxy is free to use this for its own calls to mpirun.
constexpr uint32_t proxy_caller = process_caller;

} // namespace barempi::formats
