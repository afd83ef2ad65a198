// What the process of a local node writes: the node's console on its standard output, and its own
// complaints, which are QEMU's or the native proxy's, on its standard error.
#pragma once

#include "host/common/problem.h"
#include "libposix/descriptor.h"

#include <optional>

namespace barempi::host {

class NodeOutput {
  public:
    NodeOutput() = default;
    /// Takes the reading ends of two pipes.
    NodeOutput(posix::Descriptor console, posix::Descriptor errors);

    /// It is readable when either stream has more, or has ended. It is -1 once both have ended.
    int descriptor() const { return either_.get(); }
    /// Returns the new whole lines of both.
    Words read_lines();

    /// Returns the last lines of both streams, joined into one.
    const std::string& last_words() const { return last_words_; }
    /// The first complaint that speaks of an error. QEMU does not exit on all of those: when KVM
    /// fails, it only pauses the machine.
    const std::optional<std::string>& error() const { return error_; }
    /// Returns the complaints since the last call, without that error and without warnings.
    Words take_complaints() { return std::exchange(complaints_, {}); }

  private:
    struct Stream {
        posix::Descriptor pipe;
        std::string unfinished{};

        Words read_lines();
    };

    void note_complaint(const std::string& line);

    Stream console_;
    Stream errors_;
    posix::Descriptor either_;
    std::string last_words_;
    std::optional<std::string> error_;
    Words complaints_;
};

} // namespace barempi::host
