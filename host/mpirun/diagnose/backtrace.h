// A thread's calls, and how reports put them into words.
#pragma once

#include "host/common/problem.h"

namespace barempi::host {

struct Frame {
    uint64_t address = 0;
    std::string function{}; ///< Empty if the program has no symbols.
    std::string source{};   ///< FILE:LINE, or empty without debugging information.
    bool is_in_mpi = false;
    /// The name of its shared library, if any. `address` then counts from the start of that.
    std::string library{};

    bool is_in_libc() const { return library.starts_with("libc.so"); }
};

/// A thread's calls, with the innermost first.
using Backtrace = std::vector<Frame>;

/// Returns a line for each call. A run of libmpi's own calls is one line, and so is a recursion.
Words lines_of(const Backtrace& frames);
/// Returns where the thread is in the program's own code, as in ", at solve (heat.c:12)", or
/// nothing.
std::string place_of(const Backtrace& frames);
/// libmpi's progress thread is none of the program's, so reports leave it out. It is known by the
/// name of its class.
bool is_progress_thread(const Backtrace& frames);
/// Whether the backtrace has frames, but no source line of the program's, as happens without -g.
bool lacks_lines(const Backtrace& frames);

} // namespace barempi::host
