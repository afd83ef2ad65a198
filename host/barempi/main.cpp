// barempi: looks after nodes.
#include "host/barempi/commands.h"
#include "host/common/flags.h"

namespace barempi::host {
namespace {

struct Command {
    std::string_view name;
    int (*run)(const Words&);
    std::string_view help;
};

constexpr std::array commands{
    Command{"up", up_command, "Boot nodes in QEMU, and keep them running"},
    Command{"image", image_command, "Write the image that a PC or an Arm machine boots from"},
    Command{"scan", scan_command, "Find the nodes on the local network"},
    Command{"status", status_command, "Ask nodes what they are and what they are doing"},
    Command{"log", log_command, "Print the nodes' recent logs"},
    Command{"check", check_command, "Test the nodes' memory, cores, clocks and network"},
    Command{"update", update_command, "Restart nodes into this release, from memory"},
    Command{"reboot", reboot_command, "Restart nodes from their own cards or sticks"},
    Command{"slurm-node", slurm_node_command, "Run a node for mpirun, inside a Slurm allocation"},
};

int dispatch(const Words& words) {
    std::string help = "Looks after BareMPI nodes. Each command has its own --help.\n";
    for (const Command& command : commands) {
        help += fmt::format("\n  {:11} {}", command.name, command.help);
    }
    Flags flags("barempi", "COMMAND [FLAGS]", help);
    const auto rest = flags.parse(words);
    if (!rest) {
        return 0;
    }
    if (rest->empty()) {
        throw Problem(status::usage, "name a command, such as up or status; see barempi --help");
    }
    for (const Command& command : commands) {
        if (command.name == rest->front()) {
            return command.run({rest->begin() + 1, rest->end()});
        }
    }
    throw Problem(status::usage, "unknown command \"{}\"; see barempi --help", rest->front());
}

} // namespace
} // namespace barempi::host

int main(int argc, char** argv) {
    return barempi::host::run_command("barempi", argc, argv, barempi::host::dispatch);
}
