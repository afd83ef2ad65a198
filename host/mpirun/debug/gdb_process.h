// The host's gdb on mpirun's own terminal, and the socket over which it reaches us.
#pragma once

#include "host/common/board.h"
#include "libposix/child.h"

#include <termios.h>

namespace barempi::host {

class GdbProcess {
  public:
    /// Returns the path of a gdb for that board, or throws a Problem.
    static std::string find(const Board& board);

    /// `root` has the system's libraries, unless it is empty.
    GdbProcess(const Board& board, const std::string& program, const std::string& root);
    GdbProcess(const GdbProcess&) = delete;
    GdbProcess& operator=(const GdbProcess&) = delete;
    ~GdbProcess();

    std::array<int, 2> descriptors() const;
    /// Returns what gdb has sent, without waiting.
    std::string receive();
    void send(std::string_view bytes);
    bool has_hung_up() const { return has_hung_up_; }
    bool has_ended() const { return child_->exit_status().has_value(); }

  private:
    void stop_listening();

    std::optional<termios> terminal_modes_;
    std::string folder_;
    posix::Descriptor open_folder_, listener_, connection_;
    bool has_hung_up_ = false;
    std::optional<posix::Child> child_;
};

} // namespace barempi::host
