#include "host/common/local_node.h"

#include "host/common/installation.h"
#include "host/common/values.h"
#include "libwire/messages.h"

#include <cpuid.h>
#include <cstring>
#include <unistd.h>

namespace barempi::host {
namespace {

constexpr const char* qemu = "qemu-system-x86_64";
constexpr uint64_t least_memory = 16 * mib;

/// /dev/kvm may open on a machine that can only emulate it, and far more slowly than QEMU would.
bool has_kvm() {
    std::array<unsigned, 4> r{};
    const bool vmx = __get_cpuid(1, r.data(), &r[1], &r[2], &r[3]) != 0 && (r[2] & 1 << 5) != 0;
    const bool svm =
        __get_cpuid(0x80000001, r.data(), &r[1], &r[2], &r[3]) != 0 && (r[2] & 1 << 2) != 0;
    return (vmx || svm) && access("/dev/kvm", R_OK | W_OK) == 0;
}

UdpAddress reachable(UdpAddress bound) {
    return {bound.ip == 0 ? posix::loopback : bound.ip, bound.port};
}

Words qemu_arguments(const MachineOptions& machine, const std::string& name, int archive,
                     UdpAddress listen) {
    const std::string forward = fmt::format("udp:{}-:{}", to_string(listen), wire::default_port);
    const std::initializer_list<std::pair<const char*, std::string>> options{
        {"-name", name + ",debug-threads=on"},
        {"-display", "none"},
        {"-machine", "q35,sata=off,smbus=off,i8042=off,vmport=off,hpet=off"},
        {"-bios", "qboot.rom"}, // It starts in half of SeaBIOS's time.
        {"-accel", machine.accelerator == "tcg" ? "tcg,thread=multi" : machine.accelerator},
        // With ERMS glibc copies by `rep movsb`, which is five times slower when emulated.
        {"-cpu", machine.is_emulated() ? "max,-erms" : "host"},
        {"-smp", std::to_string(machine.cores)},
        {"-m", fmt::format("{}M", machine.memory / mib)},
        {"-kernel", BootImage::kernel_path()},
        {"-initrd", fmt::format("/proc/self/fd/{}", archive)},
        {"-chardev", "stdio,id=console,signal=off"},
        {"-serial", "chardev:console"},
        {"-netdev", "user,id=net,ipv6=off,hostfwd=" + forward},
        {"-device", "virtio-net-pci,netdev=net,romfile="},
    };
    Words arguments{qemu, "-nodefaults", "-no-user-config"};
    for (const auto& [option, value] : options) {
        arguments.insert(arguments.end(), {option, value});
    }
    return arguments;
}

} // namespace

void MachineOptions::add_flags(Flags& flags) {
    flags.add("--nodes", "N", "How many nodes (1)",
              [this](auto& text) { nodes = parse_number(text, 1, wire::max_nodes); });
    flags.add("--cores", "C", "Cores of each (up to its share of the host's)",
              [this](auto& text) { cores = parse_number(text, 1, sys::max_cores); });
    flags.add("--memory", "SIZE", "Memory of each (its share of half the host's, up to 8G)",
              [this](auto& text) { memory = parse_size(text, least_memory, 500 * gib); });
    flags.add("--accel", "kvm|tcg", "QEMU's accelerator (kvm where it works)", [this](auto& text) {
        if (const std::string kind = text.substr(0, text.find(','));
            kind != "kvm" && kind != "tcg") {
            throw Problem(status::usage, "\"{}\" is neither kvm nor tcg", text);
        }
        accelerator = text;
    });
}

MachineOptions MachineOptions::settled(unsigned useful_cores) const {
    MachineOptions chosen = *this;
    chosen.nodes = std::max(nodes, 1U);
    if (cores == 0) {
        const auto share = static_cast<unsigned>(posix::usable_cpus().size() / chosen.nodes);
        chosen.cores = std::clamp(share, 1U, std::min(useful_cores, sys::max_cores));
    }
    if (memory == 0) { // The host gives QEMU only what the node touches.
        const uint64_t host_memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
        chosen.memory = std::clamp(host_memory / 2 / chosen.nodes, 64 * mib, 8 * gib);
    }
    if (accelerator.empty()) {
        chosen.accelerator = has_kvm() ? "kvm" : "tcg";
    }
    return chosen;
}

bool MachineOptions::is_crowded() const {
    return size_t{nodes} * cores > posix::usable_cpus().size();
}

LocalNode::LocalNode(const MachineOptions& machine, BootImage image, std::string name,
                     UdpAddress listen, OnPanic on_panic)
    : name_(std::move(name)), port_(listen), address_(reachable(port_->address())) {
    const auto path = posix::find_command(qemu);
    if (!path) {
        throw Problem(
            status::failed,
            "{} is not on the PATH; install it (apt install qemu-system-x86), or use --native",
            qemu);
    }
    image.set(core::archive_file::name, name_);
    if (machine.is_crowded()) {
        image.set(core::archive_file::crowded);
    }
    // The archive holds the key, so it gets no name on any disk or command line.
    const posix::Descriptor archive = posix::memory_file("barempi-boot", image.archive());
    posix::Command command{.path = *path,
                           .arguments =
                               qemu_arguments(machine, name_, archive.get(), port_->address()),
                           .inherited = {archive.get()}};
    if (on_panic == OnPanic::end) {
        command.arguments.emplace_back("-no-reboot");
    }
    start(std::move(command));
}

LocalNode::LocalNode(const wire::Key& key, unsigned cores, bool crowded, UdpAddress listen)
    : name_("this host") {
    const posix::UdpSocket socket(listen);
    address_ = reachable(socket.address());
    const posix::Descriptor key_file = posix::memory_file("barempi-key", text_bytes(key.to_text()));
    start({.path = installation::files_for("native") / "mpiproxy",
           .arguments = {"mpiproxy", std::to_string(socket.descriptor()), std::to_string(cores),
                         crowded ? "crowded" : "roomy",
                         posix::outputs_are_one() ? "joined" : "apart"},
           .streams = {key_file.get(), -1, -1},
           .inherited = {socket.descriptor()}});
}

void LocalNode::start(posix::Command command) {
    posix::Pipe pipe = posix::make_pipe();
    command.streams[1] = command.streams[2] = pipe.write.get();
    child_.emplace(command);
    console_ = std::move(pipe.read);
    posix::set_nonblocking(console_);
}

void LocalNode::make_room_for_bursts() const {
    constexpr int most_descriptors = 256;
    for (int number = 0; number < most_descriptors; number++) {
        posix::make_room_if_on_port(child_->copy_descriptor(number), address_.port);
    }
}

std::string LocalNode::read_console() {
    constexpr size_t remembered = 2 * kib;
    std::string text(4 * kib, '\0');
    const ssize_t size = read(console_.get(), text.data(), text.size());
    if (size == 0) {
        console_.close();
    }
    text.resize(std::max<ssize_t>(size, 0));
    std::erase(text, '\r');
    last_words_ += text;
    last_words_.erase(0, last_words_.size() - std::min(last_words_.size(), remembered));
    return text;
}

std::optional<std::string> LocalNode::obituary() const {
    if (console_) {
        return std::nullopt;
    }
    pollfd ended{child_->descriptor(), POLLIN, 0};
    posix::wait_for({&ended, 1}, posix::now() + second);
    if (const auto status = child_->exit_status(); status && status->signalled) {
        return fmt::format("{} has stopped: its process was killed by SIG{}", name_,
                           sigabbrev_np(status->code));
    }
    if (last_words_.find("too little memory") != std::string::npos) {
        return fmt::format("{} has too little memory to boot; give it more with --memory", name_);
    }
    std::string words = last_words_.substr(0, last_words_.find_last_not_of('\n') + 1);
    for (size_t at = 0; (at = words.find('\n', at)) != std::string::npos;) {
        words.replace(at, 1, "; ");
    }
    return fmt::format("{} has stopped: {}", name_, words.empty() ? "it gave no reason" : words);
}

} // namespace barempi::host
