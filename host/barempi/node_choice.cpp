#include "host/barempi/node_choice.h"

#include "host/common/hostfile.h"
#include "host/common/key_file.h"

namespace barempi::host {

NodeChoice::NodeChoice(Flags& flags) {
    flags.add("-f,--hostfile", "FILE", "The nodes, one on each line",
              [this](auto& text) { hostfiles_.push_back(text); });
    flags.add("-H,--host", "A,B", "The nodes, between commas",
              [this](auto& text) { lists_.push_back(text); });
    flags.add("--key", "FILE", "Their key (~/.config/barempi/key)",
              [this](auto& text) { key_file_ = text; });
}

std::vector<NodeTarget> NodeChoice::targets() const {
    const std::vector<Host> hosts = pick_hosts(read_hostfiles(hostfiles_), read_host_lists(lists_));
    if (hosts.empty()) {
        throw Problem(status::usage, "name the nodes with --hostfile FILE");
    }
    const wire::Key key = load_key(key_file_);
    std::vector<NodeTarget> targets;
    std::ranges::transform(hosts, std::back_inserter(targets), [&](const Host& host) {
        return NodeTarget{host.name, host.address, key};
    });
    return targets;
}

} // namespace barempi::host
