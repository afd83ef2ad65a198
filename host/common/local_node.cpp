#include "host/common/local_node.h"

#include "host/common/installation.h"
#include "host/common/slurm.h"
#include "host/common/values.h"
#include "libwire/messages.h"

#include <cstring>

namespace barempi::host {
namespace {

UdpAddress reachable(UdpAddress bound) {
    return {bound.ip == 0 ? posix::loopback : bound.ip, bound.port};
}

} // namespace

LocalNode::LocalNode(const MachineOptions& machine, BootImage image, std::string name,
                     UdpAddress listen, OnPanic on_panic)
    : name_(std::move(name)), port_(listen), address_(reachable(port_->address())) {
    const Board& board = image.board();
    const auto path = posix::find_command(board.qemu);
    if (!path) {
        throw Problem(status::failed, "{} is not on the PATH; install it (apt install {}){}",
                      board.qemu, board.qemu_package,
                      board.is_like_host() ? ", or use --native" : "");
    }
    image.settings.name = name_;
    image.most_cores = machine.cores;
    if (machine.is_crowded()) {
        image.set_crowded();
    } else if (machine.is_crowded(1)) {
        image.set_card_crowded();
    }
    // The archive holds the key, so it is a file in memory that has no name on any disk.
    const posix::Descriptor archive = posix::memory_file("barempi-boot", image.joined());
    const QemuNode qemu{board,
                        machine,
                        name_,
                        image.kernel_path(),
                        fmt::format("/proc/self/fd/{}", archive.get()),
                        port_->address()};
    posix::Command command{
        .path = *path, .arguments = qemu.command(), .inherited = {archive.get()}};
    if (on_panic == OnPanic::end) {
        command.arguments.emplace_back("-no-reboot");
    }
    start(std::move(command));
}

LocalNode::LocalNode(const wire::Key& key, unsigned cores, bool crowded, UdpAddress listen,
                     std::string name, bool joins_outputs)
    : name_(std::move(name)) {
    const posix::UdpSocket socket(listen);
    address_ = reachable(socket.address());
    const posix::Descriptor key_file = posix::memory_file("barempi-key", text_bytes(key.to_text()));
    start({.path = installation::files_for("native") / "mpiproxy",
           .arguments = {"mpiproxy", std::to_string(socket.descriptor()), std::to_string(cores),
                         crowded ? "crowded" : "roomy", joins_outputs ? "joined" : "apart"},
           .streams = {key_file.get(), -1, -1},
           .inherited = {socket.descriptor()}});
}

void LocalNode::start(posix::Command command) {
    posix::Pipe console = posix::make_pipe();
    posix::Pipe errors = posix::make_pipe();
    command.streams[1] = console.write.get();
    command.streams[2] = errors.write.get();
    if (slurm::variable("JOB_ID")) { // scancel signals every process, and means the ranks.
        command.blocked_signals.assign(wire::Signal::allowed.begin(), wire::Signal::allowed.end());
    }
    child_.emplace(command);
    output_ = {std::move(console.read), std::move(errors.read)};
}

void LocalNode::make_room_for_bursts() const {
    constexpr int most_descriptors = 256;
    for (int number = 0; number < most_descriptors; number++) {
        posix::make_room_if_on_port(child_->copy_descriptor(number), address_.port);
    }
}

std::optional<std::string> LocalNode::read_trouble() {
    read_console();
    if (auto why = exit_reason()) {
        return why;
    }
    const std::string& words = output_.last_words();
    const size_t begin = words.find("mpiproxy has st");
    const size_t end = words.find(", and is started again", begin);
    if (end == std::string::npos) {
        return std::nullopt;
    }
    return fmt::format("on {}, {}", name_, words.substr(begin, end - begin));
}

Words LocalNode::take_complaints() {
    Words lines = output_.take_complaints();
    if (lines.empty() || await_exit(200 * millisecond)) {
        return {};
    }
    for (std::string& line : lines) {
        line = fmt::format("on {}, {}", name_, line);
    }
    return lines;
}

std::optional<posix::ExitStatus> LocalNode::await_exit(Nanoseconds patience) const {
    pollfd ended{child_->descriptor(), POLLIN, 0};
    posix::wait_for({&ended, 1}, posix::now() + patience);
    return child_->exit_status();
}

std::optional<std::string> LocalNode::exit_reason() const {
    if (const auto& error = output_.error()) {
        const bool is_of_kvm = lower_case(*error).find("kvm") != std::string::npos;
        return fmt::format("{} has stopped: {}{}", name_, *error,
                           is_of_kvm ? "; --accel tcg does without KVM" : "");
    }
    if (console() >= 0) {
        return std::nullopt;
    }
    if (const auto status = await_exit(second); status && status->signalled) {
        return fmt::format("{} has stopped: its process was killed by SIG{}", name_,
                           sigabbrev_np(status->code));
    }
    const std::string& words = output_.last_words();
    if (words.find("too little memory") != std::string::npos) {
        return fmt::format("{} has too little memory to boot; give it more with --memory", name_);
    }
    return fmt::format("{} has stopped: {}", name_, words.empty() ? "it gave no reason" : words);
}

} // namespace barempi::host
