// barempi scan: finds the nodes on the local networks that hold the user's key.
#include "host/barempi/commands.h"
#include "host/barempi/survey.h"
#include "host/common/draft_file.h"
#include "host/common/flags.h"
#include "host/common/key_file.h"
#include "host/common/values.h"

#include <map>
#include <set>

namespace barempi::host {
namespace {

using Reply = wire::Discovery::Reply;

/// Every node answers a broadcast at once, and a switch may drop some, so it asks again and again.
std::map<UdpAddress, Reply> discover_nodes(const wire::Key& key, uint16_t port, Nanoseconds time) {
    constexpr Nanoseconds interval = 200 * millisecond;
    const std::vector<uint32_t> networks = posix::broadcast_addresses();
    if (networks.empty()) {
        throw Problem(status::failed, "this host is on no network that takes broadcasts");
    }
    posix::UdpSocket socket({0, 0});
    socket.allow_broadcasts();
    const wire::Discovery discovery(key);
    std::map<UdpAddress, Reply> replies;
    const Nanoseconds end = posix::now() + time;
    for (Nanoseconds next = 0; posix::now() < end;) {
        if (posix::now() >= next) {
            next = posix::now() + interval;
            std::ranges::for_each(networks, [&](uint32_t ip) {
                discovery.call({ip, port}, socket);
            });
        }
        pollfd network{socket.descriptor(), POLLIN, 0};
        posix::wait_for({&network, 1}, std::min(next, end));
        while (const auto datagram = socket.receive()) {
            if (const auto reply = discovery.judge(datagram->payload)) {
                Reply& best = replies.try_emplace(datagram->from, *reply).first->second;
                best = std::min(best, *reply);
            }
        }
    }
    return replies;
}

std::string entry_for(UdpAddress address) {
    return address.port == wire::default_port
               ? ip_text(address.ip)
               : fmt::format("{} port={}", ip_text(address.ip), address.port);
}

} // namespace

int scan_command(const Words& words) {
    std::string hostfile;
    std::string key_file;
    uint16_t port = wire::default_port;
    Nanoseconds time = 2 * second;
    Flags flags("barempi scan", "[FLAGS]",
                "Finds the nodes on the local networks that hold your key, and lists them as a\n"
                "hostfile.");
    flags.add("-f,--hostfile", "FILE", "Where to write the list, besides printing it",
              [&](auto& text) { hostfile = text; });
    flags.add("--key", "FILE", "Their key (~/.config/barempi/key)",
              [&](auto& text) { key_file = text; });
    flags.add("--port", "P", "Their UDP port (6660)",
              [&](auto& text) { port = parse_number(text, 1, UINT16_MAX); });
    flags.add("--wait", "S", "How long to listen (2)",
              [&](auto& text) { time = parse_seconds(text); });
    if (!flags.parse_all(words)) {
        return 0;
    }

    const wire::Key key = load_key(key_file);
    std::vector<NodeTarget> targets;
    for (const auto& [address, reply] : discover_nodes(key, port, time)) {
        if (reply == Reply::ours) {
            targets.push_back({ip_text(address.ip), address, key});
        } else {
            fmt::print(stderr, "barempi: left out {}, which {}\n", ip_text(address.ip),
                       reply == Reply::other_key
                           ? "has another key"
                           : "is of another release; give it this one with barempi update");
        }
    }
    std::string text;
    for (const Survey::Answer& answer : Survey::take(targets)) {
        if (const auto& facts = answer.facts) {
            text +=
                fmt::format("{:15}  # {}: {}, {} core{}\n", entry_for(answer.node.target().address),
                            facts->name, facts->board, facts->cores, facts->cores == 1 ? "" : "s");
        } else {
            fmt::print(stderr, "barempi: left out {}, which {}\n", answer.node.target().name,
                       answer.trouble);
        }
    }
    if (text.empty()) {
        throw Problem(status::failed,
                      "no node with this key answers; check that the boards are up and on this "
                      "host's network, and that no firewall here drops replies from UDP {}",
                      port);
    }
    if (!hostfile.empty()) {
        write_text_file(hostfile, text);
    }
    fmt::print("{}", text);
    return 0;
}

} // namespace barempi::host
