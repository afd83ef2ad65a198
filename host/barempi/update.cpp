// barempi update and barempi reboot: restart standing nodes.
#include "host/barempi/added_programs.h"
#include "host/barempi/commands.h"
#include "host/barempi/node_choice.h"
#include "host/barempi/restarter.h"
#include "host/barempi/survey.h"
#include "libbase/printable.h"

namespace barempi::host {
namespace {

using wire::maintenance::Kind;
using wire::maintenance::Reply;

/// Returns the exit status.
int restart_nodes(const std::vector<NodeTarget>& targets, Kind goal,
                  const Restarter::Supply& supply) {
    constexpr ptrdiff_t most_at_once = 4; // More would only overrun the host's own link.
    posix::UdpSocket socket(own_address_for(targets));
    std::vector<Restarter> nodes;
    nodes.reserve(targets.size());
    for (const NodeTarget& target : targets) {
        nodes.emplace_back(target, goal, supply, posix::now());
    }
    for (;;) {
        Nanoseconds deadline = posix::now() + 100 * millisecond;
        ptrdiff_t sending = std::ranges::count_if(nodes, &Restarter::is_sending);
        for (Restarter& node : nodes) {
            sending -= node.is_sending() ? 1 : 0;
            deadline =
                std::min(deadline, node.transmit(socket, sending < most_at_once, posix::now()));
            sending += node.is_sending() ? 1 : 0;
        }
        if (std::ranges::all_of(nodes, &Restarter::is_over)) {
            break;
        }
        pollfd network{socket.descriptor(), POLLIN, 0};
        posix::wait_for({&network, 1}, deadline);
        while (const auto datagram = socket.receive()) {
            for (Restarter& node : nodes) {
                node.receive(datagram->payload, posix::now());
            }
        }
    }
    for (const Restarter& node : nodes) {
        fmt::print(node.has_failed() ? stderr : stdout, "{}{} {}\n",
                   node.has_failed() ? "barempi: " : "", printable(node.target().name),
                   printable(node.outcome()));
        std::fflush(stdout);
    }
    return std::ranges::any_of(nodes, &Restarter::has_failed) ? status::failed : 0;
}

/// What the node's present archive says of its emulator goes into the new one. The key and node.txt
/// never leave the node.
Release make_release(const Board& board, const Reply& node, const Words& programs) {
    BootImage image(board, {});
    add_programs(image, programs);
    image.set_updated();
    image.most_cores = node.cores;
    if ((node.flags & Reply::is_crowded) != 0) {
        image.set_crowded();
    }
    if ((node.flags & Reply::has_crowded_card) != 0) {
        image.set_card_crowded();
    }
    Release release{std::string(board.name), posix::read_file(board.flat_kernel_file())};
    release.kernel_size = release.bytes.size();
    std::ranges::copy(image.archive(), std::back_inserter(release.bytes));
    if (release.bytes.size() > wire::maintenance::largest_release) {
        throw Problem(status::usage, "an update holds at most 256 MiB");
    }
    release.hash = wire::hash_content(release.bytes);
    return release;
}

} // namespace

int update_command(const Words& words) {
    const Board* named = nullptr;
    Words programs;
    Flags flags("barempi update", "--hostfile FILE [FLAGS]",
                "Sends idle nodes this release, and they restart into it from memory. Their cards\n"
                "and sticks are not written, so a reboot or a power cycle undoes it.");
    const NodeChoice choice(flags);
    flags.add("--board", "pc|arm64|rpi3|rpi4", "Send this board's release (each node's own)",
              [&](auto& text) { named = &Board::named(text); });
    flags.add("--add", "PROGRAM", "Put a program in the new image",
              [&](auto& text) { programs.push_back(text); });
    if (!flags.parse_all(words)) {
        return 0;
    }
    std::map<std::tuple<std::string_view, uint32_t, uint32_t>, Release> releases;
    return restart_nodes(choice.targets(), Kind::commit, [&](const Reply& node) -> const Release& {
        const Board& board = named ? *named : Board::named(field_text(node.board));
        const std::tuple kind(board.name, node.cores, node.flags);
        if (!releases.contains(kind)) {
            releases.emplace(kind, make_release(board, node, programs));
        }
        return releases.at(kind);
    });
}

int reboot_command(const Words& words) {
    bool force = false;
    Flags flags(
        "barempi reboot", "--hostfile FILE [FLAGS]",
        "Restarts idle nodes from their own cards or sticks, and waits until they are back.");
    const NodeChoice choice(flags);
    flags.add("--force", "Also those that have a job, which ends it", force);
    return flags.parse_all(words)
               ? restart_nodes(choice.targets(), force ? Kind::forced_reboot : Kind::reboot, {})
               : 0;
}

} // namespace barempi::host
