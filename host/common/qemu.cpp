#include "host/common/qemu.h"

#include "host/common/values.h"
#include "libposix/child.h"
#include "libsys/board/pi.h"
#include "libwire/messages.h"
#include "sys_host.h"

#include <unistd.h>

namespace barempi::host {
namespace {

constexpr uint64_t least_memory = 16 * mib;
constexpr unsigned pi_cores = 4;
constexpr uint64_t pi_memory = gib;

bool has_kvm() {
    return sys::arch::may_have_virtualization() && access("/dev/kvm", R_OK | W_OK) == 0;
}

using Options = std::vector<std::pair<const char*, std::string>>;

Options pc_options(const QemuNode& node) {
    return {
        {"-machine", "q35,sata=off,smbus=off,i8042=off,vmport=off,hpet=off"},
        {"-bios", "qboot.rom"}, // It starts in half of SeaBIOS's time.
        // With ERMS glibc copies by `rep movsb`, which is five times slower when emulated.
        {"-cpu", node.machine.is_emulated() ? "max,-erms" : "host"},
        {"-smp", std::to_string(node.machine.cores)},
        {"-m", fmt::format("{}M", node.machine.memory / mib)},
        {"-initrd", node.archive},
        {"-device", "virtio-net-pci,netdev=net,romfile="},
    };
}

Options virt_options(const QemuNode& node) {
    return {
        {"-machine", "virt,gic-version=max"},
        {"-cpu", node.machine.is_emulated() ? "cortex-a72" : "host"},
        {"-smp", std::to_string(node.machine.cores)},
        {"-m", fmt::format("{}M", node.machine.memory / mib)},
        {"-initrd", node.archive},
        {"-device", "virtio-net-pci,netdev=net,romfile="},
    };
}

/// The board always has all its cores and memory. The boot archive says how many cores to use, and
/// the memory that is not wanted goes to the VideoCore.
Options pi_options(const QemuNode& node) {
    constexpr uint64_t least_video_memory = 32 * mib;
    const uint64_t video_memory = std::max(pi_memory - node.machine.memory, least_video_memory);
    return {
        {"-machine", "raspi3b"},
        {"-global", fmt::format("bcm2835-fb.vcram-size={}", align_down(video_memory, mib))},
        {"-device", fmt::format("loader,file={},addr={},force-raw=on", node.archive,
                                sys::pi::archive_address)},
        {"-device", "usb-net,netdev=net,port=1"},
    };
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

MachineOptions MachineOptions::within(const Board& board) const {
    const bool is_pi = board == boards::rpi3;
    return {nodes, is_pi ? std::min(cores, pi_cores) : cores,
            is_pi ? std::min(memory, pi_memory) : memory,
            is_emulated() || (board.is_like_host() && !is_pi) ? accelerator : "tcg"};
}

MachineOptions MachineOptions::settled(const Board& board, unsigned useful_cores) const {
    if (board == boards::rpi4) {
        throw Problem(status::usage, "QEMU has no Raspberry Pi 4 with its Ethernet; use --board "
                                     "arm64, which runs the same kernel and programs");
    }
    if (const MachineOptions most = within(board);
        most.cores != cores || most.memory != memory || most.accelerator != accelerator) {
        throw board == boards::rpi3
            ? Problem(status::usage, "a Raspberry Pi 3 has at most 4 cores and 1G, and runs only "
                                     "with --accel tcg; ask for less, or for --board arm64")
            : Problem(status::usage,
                      "KVM cannot run --board {} on this host's processor; use --accel tcg",
                      board.name);
    }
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
    return chosen.within(board);
}

bool MachineOptions::is_crowded(unsigned other_threads) const {
    return size_t{nodes} * (cores + other_threads) > posix::usable_cpus().size();
}

Words QemuNode::command() const {
    const std::string forward = fmt::format("udp:{}-:{}", to_string(listen), wire::default_port);
    const Options common{
        {"-name", name + ",debug-threads=on"},
        {"-display", "none"},
        {"-accel", machine.accelerator == "tcg" ? "tcg,thread=multi" : machine.accelerator},
        {"-kernel", kernel},
        {"-chardev", "stdio,id=console,signal=off"},
        {"-serial", "chardev:console"},
        {"-netdev", "user,id=net,ipv6=off,hostfwd=" + forward},
    };
    Words words{std::string(board.qemu), "-nodefaults", "-no-user-config"};
    for (const Options& options : {common, board == boards::pc     ? pc_options(*this)
                                           : board == boards::rpi3 ? pi_options(*this)
                                                                   : virt_options(*this)}) {
        for (const auto& [option, value] : options) {
            words.insert(words.end(), {option, value});
        }
    }
    return words;
}

} // namespace barempi::host
