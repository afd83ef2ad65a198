#include "host/mpirun/terminal/terminal.h"

#include "host/common/values.h"
#include "libbase/printable.h"

#include <fmt/core.h>
#include <unistd.h>

namespace barempi::host {

Terminal::Terminal(OutputOptions options) : options_(std::move(options)) {
    auto write = [this](bool is_error, std::string_view text) {
        writer_.write(is_error ? STDERR_FILENO : STDOUT_FILENO, text);
    };
    // Someone who is watching would rather see a line broken than wait for it.
    auto patience = [](int stream) { return isatty(stream) != 0 ? second : 10 * second; };
    mergers_.emplace_back(write, line_tag(), patience(STDOUT_FILENO));
    if (!posix::outputs_are_one()) {
        mergers_.emplace_back(write, line_tag(), patience(STDERR_FILENO));
    }
    if (isatty(STDERR_FILENO) != 0) {
        next_progress_ = posix::now() + second;
    }
}

LineMerger::Tag Terminal::line_tag() {
    if (!options_.has_prefix()) {
        return nullptr;
    }
    return [this](uint32_t process, bool is_error) {
        return options_.prefix(process, processes_[process].source, is_error,
                               posix::now() - started_);
    };
}

LineMerger& Terminal::merger_for_file(const std::string& path) {
    writer_.write_file(path, {});
    auto write = [this, path](bool /*is_error*/, std::string_view text) {
        writer_.write_file(path, text);
    };
    return files_.try_emplace(path, write, line_tag(), 10 * second).first->second;
}

void Terminal::begin_output(uint32_t process, OutputSource source) {
    Process& added = processes_[process] = {std::move(source), {}};
    for (const bool is_error : {false, true}) {
        std::vector<LineMerger*>& destinations = added.destinations[is_error ? 1 : 0];
        if (options_.is_shown(is_error)) {
            destinations.push_back(&merger_for(is_error));
        }
        for (const std::string& path : options_.files_for(added.source, is_error)) {
            destinations.push_back(&merger_for_file(path));
        }
    }
}

void Terminal::show_output(uint32_t process, bool is_error, std::string_view text) {
    show_progress(0, 0);
    is_error &= !options_.merges_errors();
    for (LineMerger* merger : processes_[process].destinations[is_error ? 1 : 0]) {
        merger->add(process, is_error, text, posix::now());
    }
}

void Terminal::end_output(uint32_t process) {
    for (const std::vector<LineMerger*>& destinations : processes_[process].destinations) {
        for (LineMerger* merger : destinations) {
            merger->end(process, posix::now());
        }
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
    Nanoseconds deadline = std::min(mergers_.front().step(now), mergers_.back().step(now));
    for (auto& [path, merger] : files_) {
        deadline = std::min(deadline, merger.step(now));
    }
    return deadline;
}

void Terminal::flush() {
    for (LineMerger& merger : mergers_) {
        merger.flush();
    }
    for (auto& [path, merger] : files_) {
        merger.flush();
    }
}

} // namespace barempi::host
