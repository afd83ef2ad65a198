#include "host/mpirun/terminal/terminal.h"

#include "host/common/values.h"
#include "libbase/printable.h"

#include <fmt/core.h>
#include <unistd.h>

namespace barempi::host {

Terminal::Terminal(bool tag_output) {
    auto write = [this](bool is_error, std::string_view text) {
        writer_.write(is_error ? STDERR_FILENO : STDOUT_FILENO, text);
    };
    // Someone who is watching would rather see a line broken than wait for it.
    auto patience = [](int stream) { return isatty(stream) != 0 ? second : 10 * second; };
    mergers_.emplace_back(write, tag_output, patience(STDOUT_FILENO));
    if (!posix::outputs_are_one()) {
        mergers_.emplace_back(write, tag_output, patience(STDERR_FILENO));
    }
    if (isatty(STDERR_FILENO) != 0) {
        next_progress_ = posix::now() + second;
    }
}

void Terminal::show_output(uint32_t process, bool is_error, std::string_view text) {
    show_progress(0, 0);
    merger_for(is_error).add(process, is_error, text, posix::now());
}

void Terminal::end_output(uint32_t process) {
    for (LineMerger& merger : mergers_) {
        merger.end(process, posix::now());
    }
}

bool Terminal::is_backed_up() const {
    return writer_.backlog() > mib;
}

void Terminal::notice(const std::string& line) {
    show_progress(0, 0);
    merger_for(true).add(LineMerger::ourselves, true, "mpirun: " + printable(line) + "\n",
                         posix::now());
}

void Terminal::show_progress(uint64_t sent, uint64_t total) {
    constexpr std::string_view clear_line = "\r\033[K";
    if (sent == total) {
        if (std::exchange(shows_progress_, false)) {
            writer_.write(STDERR_FILENO, clear_line);
        }
    } else if (posix::now() >= next_progress_) {
        next_progress_ = posix::now() + 200 * millisecond;
        shows_progress_ = true;
        writer_.write(STDERR_FILENO, fmt::format("{}mpirun: uploading, {}% of {}", clear_line,
                                                 100 * sent / total, size_text(total)));
    }
}

Nanoseconds Terminal::step(Nanoseconds now) {
    return std::min(mergers_.front().step(now), mergers_.back().step(now));
}

void Terminal::flush() {
    for (LineMerger& merger : mergers_) {
        merger.flush();
    }
}

} // namespace barempi::host
