#include "libposix/child.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <ranges>
#include <set>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace barempi::posix {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (const std::string& word : words) {
        pointers.push_back(const_cast<char*>(word.c_str()));
    }
    pointers.push_back(nullptr);
    return pointers;
}

std::vector<std::string> full_environment(std::vector<std::string> variables) {
    auto name_of = [](std::string_view entry) {
        return std::string(entry.substr(0, entry.find('=')));
    };
    std::set<std::string> given;
    std::ranges::transform(variables, std::inserter(given, given.end()), name_of);
    for (char** entry = environ; *entry; entry++) {
        if (!given.contains(name_of(*entry))) {
            variables.emplace_back(*entry);
        }
    }
    return variables;
}

void limit_resources(const Command& command) {
    if (!command.cpus.empty()) {
        cpu_set_t set;
        CPU_ZERO(&set);
        for (int cpu : command.cpus) {
            CPU_SET(cpu, &set);
        }
        sched_setaffinity(0, sizeof set, &set);
    }
    rlimit stack{};
    if (command.stack_size != 0 && getrlimit(RLIMIT_STACK, &stack) == 0) {
        stack.rlim_cur = std::min<rlim_t>(command.stack_size, stack.rlim_max);
        setrlimit(RLIMIT_STACK, &stack);
    }
}

/// This runs between fork and exec, so it must not allocate: another thread may hold the heap's
/// lock.
[[noreturn]] void become(const Command& command, pid_t parent, char** arguments,
                         char** environment) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        _exit(1);
    }
    if (!command.shares_terminal) {
        setpgid(0, 0); // Ctrl-C goes to the parent alone, which then ends things in order.
    }
    sigset_t blocked;
    sigemptyset(&blocked);
    for (const int number : command.blocked_signals) {
        sigaddset(&blocked, number);
    }
    sigprocmask(SIG_SETMASK, &blocked, nullptr);
    signal(SIGPIPE, SIG_DFL);
    for (int stream = 0; stream < 3; stream++) {
        const int given = command.streams[stream];
        dup2(given >= 0 ? given : open("/dev/null", O_RDWR | O_CLOEXEC), stream);
    }
    for (int descriptor : command.inherited) {
        fcntl(descriptor, F_SETFD, 0);
    }
    limit_resources(command);
    if (command.directory.empty() || chdir(command.directory.c_str()) == 0) {
        execve(command.path.c_str(), arguments, environment);
    }
    for (const char* part :
         {"cannot run ", command.path.c_str(), ": ", strerrordesc_np(errno), "\n"}) {
        write_all(STDERR_FILENO, text_bytes(part));
    }
    _exit(126);
}

} // namespace

Child::Child(const Command& command) {
    const std::vector<std::string> variables =
        command.inherits_environment ? full_environment(command.environment) : command.environment;
    std::vector<char*> arguments = pointers_to(command.arguments);
    std::vector<char*> environment = pointers_to(variables);
    signal(SIGCHLD, SIG_DFL); // If it were ignored, the child's status would be thrown away.
    const pid_t parent = getpid();
    id_ = check(fork(), "cannot start a process");
    if (id_ == 0) {
        become(command, parent, arguments.data(), environment.data());
    }
    ending_ = Descriptor(check(static_cast<int>(syscall(SYS_pidfd_open, id_, 0)), "pidfd_open"));
}

Child::~Child() {
    kill();
    waitpid(id_, nullptr, 0);
}

/// The child is reaped only by the destructor, so until then its id cannot be another's.
std::optional<ExitStatus> Child::exit_status() const {
    siginfo_t info{};
    if (waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) {
        return std::nullopt;
    }
    return ExitStatus{info.si_code != CLD_EXITED, info.si_status};
}

Descriptor Child::copy_descriptor(int number) const {
    return Descriptor(static_cast<int>(syscall(SYS_pidfd_getfd, ending_.get(), number, 0)));
}

void Child::kill() const {
    ::kill(id_, SIGKILL);
    ::kill(-id_, SIGKILL);
}

std::vector<int> usable_cpus() {
    cpu_set_t set;
    check(sched_getaffinity(0, sizeof set, &set), "sched_getaffinity");
    std::vector<int> cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &set)) {
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

std::optional<std::string> find_command(std::string_view name) {
    const char* path = std::getenv("PATH");
    for (auto part : std::views::split(std::string_view(path ? path : "/usr/bin:/bin"), ':')) {
        const auto file = std::filesystem::path(std::string(part.begin(), part.end())) / name;
        std::error_code ignored;
        if (is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0) {
            return file;
        }
    }
    return std::nullopt;
}

} // namespace barempi::posix
