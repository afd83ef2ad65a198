// barempi slurm-node: the task that srun runs for mpirun on each machine of an allocation.
#include "host/barempi/commands.h"
#include "host/common/local_node.h"
#include "host/common/slurm.h"

#include <csignal>
#include <unistd.h>

namespace barempi::host {
namespace {

unsigned number_in(const char* variable) {
    return parse_number(slurm::variable(variable).value_or("0"), 0, UINT32_MAX);
}

/// Takes the cores and the memory that the user has not given from the Slurm allocation. Some of
/// the memory is left for QEMU itself.
MachineOptions sized(MachineOptions machine, const Board& board) {
    const unsigned cpus = number_in("CPUS_ON_NODE");
    const uint64_t granted = mib * std::max<uint64_t>(number_in("MEM_PER_NODE"),
                                                      uint64_t{number_in("MEM_PER_CPU")} * cpus);
    const uint64_t usable = granted - std::min(granted / 16 + 192 * mib, granted / 2);
    const MachineOptions allowed =
        MachineOptions{1, std::min(cpus, sys::max_cores), std::min(usable, 500 * gib), ""}.within(
            board);
    machine.nodes = 1;
    machine.cores = machine.cores != 0 ? machine.cores : allowed.cores;
    machine.memory = machine.memory != 0 ? machine.memory : align_down(allowed.memory, mib);
    return machine.settled(board);
}

wire::Key read_key() {
    const size_t size = wire::Key{}.to_text().size();
    const auto key = wire::Key::from_text(as_text(posix::read_all(STDIN_FILENO, size)));
    if (!key) {
        throw Problem(status::usage, "no key has come; only mpirun runs this command");
    }
    return *key;
}

void say(std::string_view word, const std::string& text) {
    fmt::print("{} {}\n", word, text);
    std::fflush(stdout);
}

int keep(LocalNode& node, const posix::Descriptor& signals) {
    for (;;) {
        std::array<pollfd, 3> sources{
            {{node.console(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}, {signals.get(), POLLIN, 0}}};
        posix::wait_for(sources, never);
        if (sources[1].revents != 0) {
            return 0;
        }
        if (const int signal = posix::take_signal(signals); signal != 0 && signal != SIGHUP) {
            say(slurm::signal, std::to_string(signal));
        } else if (signal != 0) {
            say(slurm::lost, "Slurm has ended the node on " + node.name());
            return 0;
        }
        if (const auto why = node.read_trouble()) {
            say(slurm::lost, *why);
            return 0;
        }
    }
}

} // namespace

int slurm_node_command(const Words& words) {
    const Board* board = &Board::like_host();
    MachineOptions machine;
    bool is_native = false;
    Flags flags("barempi slurm-node", "[FLAGS]",
                "Runs a node inside a Slurm allocation. mpirun starts this through srun.");
    machine.add_flags(flags);
    flags.add("--board", "pc|arm64|rpi3", "The kind of node (that of this host's processor)",
              [&](auto& text) { board = &Board::named(text); });
    flags.add("--native", "Run ranks as Linux processes", is_native);
    if (!flags.parse_all(words)) {
        return 0;
    }
    const auto launcher = slurm::variable("LAUNCH_NODE_IPADDR");
    const auto name = slurm::variable("NODENAME", "SLURMD_");
    if (!launcher || !name) {
        throw Problem(status::usage, "this is no task of Slurm's; only mpirun runs this command");
    }
    const wire::Key key = read_key();
    const posix::Descriptor signals =
        posix::watch_signals({SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2});
    machine = sized(machine, *board);
    const uint32_t ip = posix::own_ip_towards(posix::resolve(*launcher));
    // Where this is mpirun's own machine, the others reach it at another address.
    const UdpAddress listen{UdpAddress{ip, 0}.is_loopback() ? 0 : ip, 0};
    LocalNode node = is_native ? LocalNode(key, machine.cores, machine.is_crowded(), listen, *name)
                               : LocalNode(machine, BootImage(*board, key), *name, listen,
                                           LocalNode::OnPanic::end);
    say(slurm::ready, fmt::format("{} {} {}", *name, ip_text(ip), node.address().port));
    return keep(node, signals);
}

} // namespace barempi::host
