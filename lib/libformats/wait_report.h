// What a rank writes down before it sleeps, and mpirun shows when the job hangs. Programs are
// linked against this: raise channel::layout_version with any change to it.
#pragma once

#include "libformats/process.h"

#include <array>

namespace barempi::formats {

/// The MPI call in which a thread sleeps or polls.
struct WaitReport {
    enum class Kind : uint32_t { none, other, receive, send, collective, window, lock, partition };

    Kind kind;
    ProcessId peer; ///< It is `none` for MPI_ANY_SOURCE.
    int32_t tag;    ///< It is negative for MPI_ANY_TAG. For a partition it is its number.
    uint32_t communicator_size;
    ProcessId unexpected_from; ///< The sender of the oldest unexpected message, or `none`.
    int32_t unexpected_tag;
    uint64_t stack; ///< An address on the thread's stack.
    /// The sender of a message that stays in its ring for lack of memory, or `none`.
    ProcessId refused_from;
    std::array<char, 36> function;
    std::array<char, 64> communicator; ///< The name of the communicator, window or file, if any.
};

} // namespace barempi::formats
