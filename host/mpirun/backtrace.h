// A thread's calls, and how reports put them into words.
#pragma once

#include "host/common/problem.h"

namespace barempi::host {

struct Frame {
    uint64_t address = 0;
    std::string function{}; ///< Empty if the program has no symbols.
    std::string source{};   ///< FILE:LINE, or empty without debugging information.
    bool is_in_mpi = false;
};

/// The innermost first.
using Backtrace = std::vector<Frame>;

/// A line for each call, but for libmpi's own and those of a recursion.
Words lines_of(const Backtrace& frames);
/// The program's own place, as in ", at solve (heat.c:12)", or nothing.
std::string place_of(const Backtrace& frames);
/// It has names, and would have lines too if the program were built with -g.
bool lacks_lines(const Backtrace& frames);

} // namespace barempi::host
