#include "host/mpirun/diagnose/backtrace.h"

#include <algorithm>
#include <fmt/format.h>

namespace barempi::host {
namespace {

std::string text_of(const Frame& frame) {
    if (frame.function.empty()) {
        return fmt::format("{}{:#x}", frame.library.empty() ? "" : frame.library + "+",
                           frame.address);
    }
    return frame.source.empty() ? frame.function
                                : fmt::format("{} ({})", frame.function, frame.source);
}

bool is_plumbing(const Frame& frame) {
    return frame.source.empty() && !frame.is_in_mpi &&
           (frame.function.starts_with('_') || frame.function == "raise" ||
            frame.function == "gsignal" || (frame.function.empty() && frame.is_in_libc()));
}

/// Whether a frame has a line in the program's own source, and not in libmpi or a system header.
bool has_own_source(const Frame& frame) {
    return !frame.source.empty() && !frame.source.starts_with("/usr/include/") &&
           !frame.source.starts_with("/usr/aarch64-linux-gnu/") && !frame.is_in_mpi;
}

} // namespace

Words lines_of(const Backtrace& frames) {
    constexpr size_t most_lines = 24;
    // The C library's frames inside `abort` or an MPI call add nothing to the reported cause, so
    // they are skipped.
    auto at = std::ranges::find_if_not(frames, is_plumbing);
    if (at == frames.end() || (at->function != "abort" && !at->is_in_mpi)) {
        at = frames.begin();
    }
    Words lines;
    while (at != frames.end() && lines.size() < most_lines) {
        const auto end = std::find_if(at, frames.end(), [&](const Frame& frame) {
            return at->is_in_mpi ? !frame.is_in_mpi : text_of(frame) != text_of(*at);
        });
        const std::string& outermost = (end - 1)->function;
        std::string text = !at->is_in_mpi ? text_of(*at)
                           : !outermost.empty() && outermost.find(':') == std::string::npos
                               ? outermost
                               : "the MPI library";
        if (!at->is_in_mpi && end - at > 1) {
            text += fmt::format(", {}{} times", end == frames.end() ? "at least " : "", end - at);
        }
        lines.push_back((lines.empty() ? "  in " : "  from ") + text);
        at = end;
    }
    if (at != frames.end()) {
        lines.emplace_back("  from further calls");
    }
    return lines;
}

std::string place_of(const Backtrace& frames) {
    auto first = std::ranges::find_if(frames, &Frame::is_in_mpi);
    const bool is_in_mpi = first != frames.end();
    first = is_in_mpi ? std::find_if_not(first, frames.end(), std::mem_fn(&Frame::is_in_mpi))
                      : std::ranges::find_if_not(frames, is_plumbing);
    if (const auto own = std::find_if(first, frames.end(), has_own_source); own != frames.end()) {
        return (own == first || is_in_mpi ? "" : ", in " + first->function) + ", at " +
               text_of(*own);
    }
    // Without lines, nothing tells the program's functions from a library's.
    std::string text;
    for (auto at = first;
         at != frames.end() && !at->function.empty() && at - first < (is_in_mpi ? 1 : 4); ++at) {
        text += (at == first ? ", at " : " from ") + text_of(*at);
    }
    return text;
}

bool is_progress_thread(const Backtrace& frames) {
    return std::ranges::any_of(frames, [](const Frame& frame) {
        return frame.is_in_mpi && frame.function.find("ProgressThread::") != std::string::npos;
    });
}

bool lacks_lines(const Backtrace& frames) {
    return !frames.empty() && std::ranges::none_of(frames, has_own_source);
}

} // namespace barempi::host
