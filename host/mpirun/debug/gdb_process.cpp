#include "host/mpirun/debug/gdb_process.h"

#include "host/common/problem.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace barempi::host {

std::string GdbProcess::find(const Board& board) {
    auto path = board.is_like_host() ? posix::find_command("gdb") : std::nullopt;
    if (path = path ? path : posix::find_command("gdb-multiarch"); !path) {
        throw Problem(status::failed, "--gdb needs {0}, which is not on the PATH; apt install {0}",
                      board.is_like_host() ? "gdb" : "gdb-multiarch");
    }
    return *path;
}

/// The socket lies in a folder that only this user can enter, until gdb has connected. Both name it
/// by way of a descriptor, since a socket's path may have only 107 bytes.
GdbProcess::GdbProcess(const Board& board, const std::string& program, const std::string& root)
    : folder_(std::filesystem::temp_directory_path() / "barempi-gdb-XXXXXX") {
    const std::string gdb = find(board);
    if (!mkdtemp(folder_.data())) {
        posix::fail("cannot make " + folder_);
    }
    open_folder_ =
        posix::Descriptor(posix::check(open(folder_.c_str(), O_PATH | O_CLOEXEC), "open"));
    const std::string path = fmt::format("/proc/self/fd/{}/socket", open_folder_.get());
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    listener_ = posix::Descriptor(
        posix::check(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
    posix::check(bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
                 "bind");
    posix::check(listen(listener_.get(), 1), "listen");

    if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) {
        terminal_modes_ = modes;
    }
    // A library that is not in the root is the host's, under the same path.
    child_.emplace(posix::Command{
        .path = gdb,
        .arguments = {gdb, "-q", "-iex", "set sysroot " + (root.empty() ? "/" : root), "-iex",
                      "set solib-search-path /:" + board.files().string(), "-iex",
                      "set breakpoint pending on", "-iex", "set remotetimeout 60",
                      "--se=" + program, "-ex", "target remote " + path},
        .streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
        .inherited = {open_folder_.get()},
        .shares_terminal = true});
}

/// A gdb that is killed leaves the terminal as its line editor has set it.
GdbProcess::~GdbProcess() {
    stop_listening();
    child_.reset();
    if (terminal_modes_ && tcgetpgrp(STDIN_FILENO) == getpgrp()) {
        tcsetattr(STDIN_FILENO, TCSANOW, &*terminal_modes_);
    }
}

void GdbProcess::stop_listening() {
    if (std::exchange(listener_, {})) {
        unlinkat(open_folder_.get(), "socket", 0);
        rmdir(folder_.c_str());
    }
}

std::array<int, 2> GdbProcess::descriptors() const {
    return {listener_ ? listener_.get() : connection_.get(), child_->descriptor()};
}

std::string GdbProcess::receive() {
    if (listener_) {
        connection_ = posix::Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    }
    if (!connection_) {
        return {};
    }
    stop_listening();
    std::string bytes(64 * kib, '\0');
    const ssize_t size = recv(connection_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        connection_.close();
        has_hung_up_ = true;
    }
    return bytes.substr(0, std::max<ssize_t>(size, 0));
}

void GdbProcess::send(std::string_view bytes) {
    if (connection_) {
        posix::write_all(connection_.get(), text_bytes(bytes));
    }
}

} // namespace barempi::host
