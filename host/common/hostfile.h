// Lists of nodes, as hostfiles and --host give them. docs/clusters.md has the forms.
#pragma once

#include "libbase/udp_address.h"

#include <functional>
#include <vector>

namespace barempi::host {

struct Host {
    std::string name; ///< As the user wrote it, with the port if that is not the usual one.
    UdpAddress address;
    std::optional<unsigned> slots; ///< If there is no number, the host has a slot for each core.
    bool has_port = false;         ///< The user has given its port.
    std::optional<unsigned> max_slots{}; ///< It never gets more ranks than this.

    bool operator==(const Host&) const = default;
};

using Resolver = std::function<uint32_t(const std::string&)>;

/// Takes one host with what follows its colons, and the NAME=VALUE words after that. Throws a
/// Problem.
Host parse_host(const std::string& word, std::span<const std::string> settings,
                const Resolver& resolver);

/// Collects hosts in the order of their first mention. A host named again adds up, and then a
/// mention without a number counts as one slot. Every function throws a Problem that says where.
class HostList {
  public:
    explicit HostList(Resolver resolver) : resolver_(std::move(resolver)) {}

    void add_file_content(const std::string& path, Bytes content);
    /// Adds the entries of a list that has commas between them.
    void add_list(std::string_view list);

    const std::vector<Host>& hosts() const { return hosts_; }

  private:
    void add_entry(std::string_view text);
    void add_host(Host host);

    Resolver resolver_;
    std::vector<Host> hosts_;
};

/// Returns the hosts of `list`. One without a port stands for all that `file` has at its IP
/// address, unless one of them has the default port.
std::vector<Host> with_ports_of(const std::vector<Host>& file, const std::vector<Host>& list);
/// Combines a hostfile and a --host list. A list that names hosts of the file selects them, and
/// they keep the file's slots unless it gives its own. Any other list adds to the file.
std::vector<Host> pick_hosts(const std::vector<Host>& file, const std::vector<Host>& list);

// These look up the names that they read.
std::vector<Host> read_hostfiles(const std::vector<std::string>& paths);
std::vector<Host> read_host_lists(const std::vector<std::string>& lists);

} // namespace barempi::host
