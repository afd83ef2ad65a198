#include "host/mpirun/linux_host.h"

#include "host/mpirun/launch/find_program.h"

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

/// Returns a text that is equal for two processes only if they share a boot and a PID namespace, so
/// that a process id means the same to both. It is empty if /proc cannot tell.
std::string machine_identity() {
    std::error_code error;
    const std::string names = std::filesystem::read_symlink("/proc/self/ns/pid", error);
    const std::string boot = read_or_nothing("/proc/sys/kernel/random/boot_id");
    return error || boot.empty() ? "" : boot + names;
}

} // namespace

void LinuxHost::begin_world(const ExecPlan& plan) {
    const auto first = static_cast<uint32_t>(plan.first_process());
    const auto size = static_cast<uint32_t>(plan.processes().size() - first);
    for (uint32_t rank = 0; rank < size; rank++) {
        const uint16_t node = plan.processes()[first + rank].node;
        terminal_.begin_output(first + rank,
                               {rank, worlds_, size, node, plan.processor_name(node)});
    }
    worlds_++;
}

void LinuxHost::show_output(const wire::Output& output) {
    terminal_.show_output(output.rank, output.is_error, as_text(output.data));
}

void LinuxHost::end_process(uint32_t process) {
    files_.forget(process);
    terminal_.end_output(process);
}

void LinuxHost::show_progress(uint64_t sent, uint64_t total) {
    terminal_.show_progress(sent, total);
}

void LinuxHost::serve_files(const wire::HostCall& call, const std::string& directory,
                            uint16_t elf_machine) {
    const Board* board = Board::for_machine(elf_machine);
    files_.serve(call, directory, board ? board : &Board::like_host());
}

void LinuxHost::find_program(AppContext& app) {
    if (std::error_code ignored;
        !app.directory.empty() && !std::filesystem::is_directory(app.directory, ignored)) {
        throw Problem(status::usage, "wdir: {} is not a directory", app.directory);
    }
    Software unseen = software_; // A rank may have written this program, so it adds nothing.
    const std::string seen = std::filesystem::path(app.absolute(app.name())).lexically_normal();
    const std::string real = app.is_native || app.has_bare_name() ? "" : files_.find_in_tmp(seen);
    if (real.empty()) {
        host::find_program(app, unseen, true);
        return;
    }
    // The ranks know a file in their own /tmp by another name than the host does.
    app.command[0] = real;
    host::find_program(app, unseen, true);
    std::ranges::replace(app.command, real, seen);
    app.rank_path = app.host_path == real ? seen : app.rank_path;
}

/// A file that has been rebuilt since the rank started would give wrong names and lines.
Backtrace LinuxHost::unwind(const Origin& origin, const formats::ThreadView& thread) {
    std::error_code error;
    const bool is_first = thread.program.empty() ||
                          std::filesystem::equivalent(thread.program, origin.program, error);
    const std::string& program = is_first ? origin.program : thread.program;
    if (const auto modified = std::filesystem::last_write_time(program, error);
        error || (is_first ? modified != origin.modified : modified > started_)) {
        return {};
    }
    formats::ThreadView unchanged = thread;
    std::erase_if(unchanged.libraries, [&](const formats::CodeMapping& library) {
        std::error_code ignored;
        return std::filesystem::last_write_time(library.path, ignored) > started_;
    });
    return unwinders_.try_emplace(program, program).first->second.unwind(unchanged);
}

Nanoseconds LinuxHost::wall_time() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// A zombie counts as dead.
bool LinuxHost::is_dead(const wire::Owner& owner) {
    if (owner.machine.empty() || owner.machine != machine_identity()) {
        return false;
    }
    const std::string status = read_or_nothing(fmt::format("/proc/{}/status", owner.process));
    return (kill(static_cast<pid_t>(owner.process), 0) != 0 && errno == ESRCH) ||
           status.find("\nState:\tZ") != std::string::npos;
}

wire::Owner LinuxHost::owner() {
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
