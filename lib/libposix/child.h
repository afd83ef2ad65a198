// A child process that cannot outlive its owner, however the owner ends.
#pragma once

#include "libposix/descriptor.h"

#include <array>
#include <sched.h>

namespace barempi::posix {

struct Command {
    std::string path{};
    std::vector<std::string> arguments;     ///< From argv[0] on.
    std::vector<std::string> environment{}; ///< NAME=VALUE, on top of our own.
    std::array<int, 3> streams{-1, -1, -1}; ///< -1 for /dev/null.
    std::vector<int> inherited{};           ///< These keep their numbers.
    std::string directory{};
    std::vector<int> cpus{}; ///< Empty for any.
    uint64_t stack_size = 0; ///< 0 for ours.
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
    /// A copy of one of its descriptors; none if it has no such, or if Linux forbids us to look.
    Descriptor copy_descriptor(int number) const;
    /// Its own children too.
    void kill() const;

  private:
    pid_t id_;
    Descriptor ending_;
};

/// The processors that this process may use.
std::vector<int> usable_cpus();
/// Looks through PATH.
std::optional<std::string> find_command(std::string_view name);

} // namespace barempi::posix
