// Why a command cannot go on: one line that says what happened and what to do, and an exit status.
#pragma once

#include <fmt/core.h>
#include <functional>
#include <stdexcept>
#include <vector>

namespace barempi::host {

namespace status {
constexpr int failed = 1;
constexpr int usage = 2;
constexpr int timed_out = 124;
constexpr int not_runnable = 126;
constexpr int not_found = 127;
constexpr int signalled = 128;
} // namespace status

class Problem : public std::runtime_error {
  public:
    template <typename... Arguments>
    Problem(int status, fmt::format_string<Arguments...> format, Arguments&&... arguments)
        : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)),
          status_(status) {}

    int status() const { return status_; }

  private:
    int status_;
};

using Words = std::vector<std::string>;

/// The body of each command's `main`: it turns an exception into its line and its status.
int run_command(const char* name, int argc, char** argv,
                const std::function<int(const Words&)>& body);

} // namespace barempi::host
