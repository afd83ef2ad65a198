#include "host/mpirun/terminal.h"

#include "host/common/values.h"
#include "host/mpirun/find_program.h"
#include "libbase/printable.h"

#include <csignal>
#include <filesystem>
#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace barempi::host {
namespace {

std::string read_or_nothing(const std::string& path) {
    try {
        return std::string(as_text(posix::read_file(path)));
    } catch (const std::system_error&) {
        return {};
    }
}

/// The same only for processes that mean the same by a process id. Empty if we cannot tell.
std::string machine_identity() {
    std::error_code error;
    const std::string names = std::filesystem::read_symlink("/proc/self/ns/pid", error);
    const std::string boot = read_or_nothing("/proc/sys/kernel/random/boot_id");
    return error || boot.empty() ? "" : boot + names;
}

} // namespace

Terminal::Terminal(bool tag_output, const Words& shares) : files_(shares) {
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

void Terminal::show_output(const wire::Output& output) {
    merger_for(output.is_error)
        .add(output.rank, output.is_error, as_text(output.data), posix::now());
}

void Terminal::end_process(uint32_t process) {
    files_.forget(process);
    for (LineMerger& merger : mergers_) {
        merger.end(process, posix::now());
    }
}

bool Terminal::is_backed_up() {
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

void Terminal::serve_files(const wire::HostCall& call, const std::string& directory) {
    files_.serve(call.process, call.caller, directory, call.data);
}

void Terminal::find_program(Part& part) {
    if (std::error_code ignored;
        !part.directory.empty() && !std::filesystem::is_directory(part.directory, ignored)) {
        throw Problem(status::usage, "wdir: {} is not a directory", part.directory);
    }
    host::find_program(part, true);
}

/// A file that has been rebuilt since the rank started would give wrong names and lines.
Backtrace Terminal::unwind(const Origin& origin, const core::ThreadView& thread) {
    if (std::error_code error;
        std::filesystem::last_write_time(origin.program, error) != origin.modified || error) {
        return {};
    }
    return unwinders_.try_emplace(origin.program, origin.program).first->second.unwind(thread);
}

Nanoseconds Terminal::wall_time() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// One that its parent has not reaped yet is dead too.
bool Terminal::is_dead(const wire::Owner& owner) {
    if (owner.machine.empty() || owner.machine != machine_identity()) {
        return false;
    }
    const std::string status = read_or_nothing(fmt::format("/proc/{}/status", owner.process));
    return (kill(static_cast<pid_t>(owner.process), 0) != 0 && errno == ESRCH) ||
           status.find("\nState:\tZ") != std::string::npos;
}

Nanoseconds Terminal::step(Nanoseconds now) {
    return std::min(mergers_.front().step(now), mergers_.back().step(now));
}

void Terminal::flush() {
    for (LineMerger& merger : mergers_) {
        merger.flush();
    }
}

wire::Owner Terminal::owner() {
    utsname system{};
    uname(&system);
    const passwd* user = getpwuid(getuid());
    return {.description =
                fmt::format("{}@{} (process {})", user ? user->pw_name : std::to_string(getuid()),
                            system.nodename, getpid()),
            .machine = machine_identity(),
            .process = static_cast<uint32_t>(getpid())};
}

} // namespace barempi::host
