// A child process that cannot outlive its owner, however the owner ends.
#pragma once

#include "libposix/descriptor.h"

#include <array>
#include <sched.h>

namespace barempi::posix {

struct Command {
    std::string path{};
    std::vector<std::string> arguments;     ///< From argv[0] on.
    std::vector<std::string> environment{}; ///< Each entry is NAME=VALUE.
    /// Standard input, output and error; -1 is /dev/null.
    std::array<int, 3> streams{-1, -1, -1};
    std::vector<int> inherited{}; ///< Descriptors that the child gets under the same numbers.
    std::string directory{};
    std::vector<int> cpus{};          ///< The processors that it may run on, or empty for any.
    uint64_t stack_size = 0;          ///< Its stack limit, or 0 to inherit ours.
    bool inherits_environment = true; ///< It also gets those of our variables that it lacks.
    std::vector<int> blocked_signals{};
    bool shares_terminal = false; ///< It stays in our process group, and so gets Ctrl-C too.
};

struct ExitStatus {
    bool signalled;
    int code;
};

class Child {
  public:
    /// Call it on the main thread: the child dies with the thread that made it. If the program
    /// cannot be run, the child says so on its standard error and exits with 126.
    explicit Child(const Command& command);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    pid_t id() const { return id_; }
    /// Readable once the child has ended.
    int descriptor() const { return ending_.get(); }
    std::optional<ExitStatus> exit_status() const;
    /// Returns a copy of one of the child's descriptors, or none if it has no such descriptor or
    /// Linux forbids the copy.
    Descriptor copy_descriptor(int number) const;
    /// Kills the child, and its own children too.
    void kill() const;

  private:
    pid_t id_;
    Descriptor ending_;
};

/// The processors that this process may use.
std::vector<int> usable_cpus();
/// Returns the path of a command that is on the PATH.
std::optional<std::string> find_command(std::string_view name);

} // namespace barempi::posix
