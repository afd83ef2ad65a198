#include "host/common/hostfile.h"

#include "host/common/host_ranges.h"
#include "host/common/text_lines.h"
#include "host/common/values.h"
#include "libposix/udp_socket.h"
#include "libwire/messages.h"

namespace barempi::host {
namespace {

constexpr unsigned lowest_port = 1024;

struct Entry {
    std::string host;
    std::optional<unsigned> port;
    std::optional<unsigned> slots;
    std::optional<unsigned> max_slots{};
};

/// Refuses a malformed name or address, since the resolver would read "10.1" as 10.0.0.1, and
/// "010.0.0.1" as 8.0.0.1.
void check_host(const std::string& host) {
    const bool well_formed =
        !host.empty() && host.size() <= 253 && std::ranges::all_of(host, [](unsigned char c) {
            return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
        });
    if (!well_formed) {
        throw Problem(status::usage, "\"{}\" is not a host name or an IPv4 address",
                      host.substr(0, 80));
    }
    if (host.find_first_not_of("0123456789.") == std::string::npos) {
        const Words parts = split(host, '.');
        if (parts.size() != 4 || !std::ranges::all_of(parts, [](const std::string& part) {
                return !part.empty() && part.size() <= 3 && std::stoi(part) <= 255 &&
                       (part[0] != '0' || part == "0");
            })) {
            throw Problem(
                status::usage,
                "\"{}\" is not an IPv4 address: four numbers up to 255, without leading zeros",
                host);
        }
    }
}

void set_once(std::optional<unsigned>& field, unsigned value, const char* name) {
    if (field) {
        throw Problem(status::usage, "{} is given twice", name);
    }
    field = value;
}

/// Parses host, host:slots, host:port, or FreeNOS's host:port:core, which stands for one rank.
Entry parse_first_word(const std::string& word) {
    const Words parts = split(word, ':');
    if (parts.size() > 3 || word.find("::") != std::string::npos) {
        throw Problem(status::usage, "\"{}\" has too many colons; nodes have IPv4 addresses only",
                      word);
    }
    Entry entry{parts.empty() ? "" : parts[0], {}, {}};
    check_host(entry.host);
    if (parts.size() == 3) {
        entry.port = parse_number(parts[1], lowest_port, UINT16_MAX);
        parse_number(parts[2], 0, sys::max_cores - 1);
        entry.slots = 1;
    } else if (parts.size() == 2) {
        const unsigned number = parse_number(parts[1], 1, UINT16_MAX);
        if (number > formats::most_ranks_per_node && number < lowest_port) {
            throw Problem(status::usage, "{} is neither slots (up to 128) nor a port (1024 and up)",
                          number);
        }
        (number < lowest_port ? entry.slots : entry.port) = number;
    }
    return entry;
}

void parse_setting(const std::string& word, Entry& entry) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) {
        throw Problem(status::usage,
                      "\"{}\" is neither slots=N nor port=N; write one host on each line",
                      word.substr(0, 80));
    }
    std::string name = lower_case(word.substr(0, equals));
    std::ranges::replace(name, '-', '_');
    auto is_named = [&](std::initializer_list<std::string_view> names) {
        return std::ranges::count(names, name) > 0;
    };
    auto number = [&](unsigned highest) {
        const std::string value = word.substr(equals + 1);
        if (value.empty() || value.find_first_not_of("0123456789") != std::string::npos) {
            throw Problem(status::usage, "\"{}\" is not a number", word);
        }
        return parse_number(value, 1, highest);
    };
    if (is_named({"slots", "cpu", "count"})) {
        set_once(entry.slots, number(formats::most_ranks_per_node), "the number of slots");
    } else if (is_named({"max_slots", "slots_max"})) {
        set_once(entry.max_slots, number(UINT16_MAX), "max_slots");
    } else if (name == "port") {
        set_once(entry.port, number(UINT16_MAX), "the port");
    } else if (!is_named({"user", "username", "user_name"})) { // A node has no users.
        throw Problem(status::usage,
                      "\"{}\" is no setting of a node; it has slots, max_slots and port",
                      word.substr(0, 80));
    }
}

void check_slots(const Host& host) {
    if (host.slots > formats::most_ranks_per_node) {
        throw Problem(status::usage, "{} now has more than 128 slots, the limit for a node",
                      host.name);
    }
    if (host.max_slots && host.slots > host.max_slots) {
        throw Problem(status::usage, "{} has {} slots, which is more than its max_slots", host.name,
                      *host.slots);
    }
}

} // namespace

Host parse_host(const std::string& word, std::span<const std::string> settings,
                const Resolver& resolver) {
    Entry entry = parse_first_word(word);
    for (const std::string& setting : settings) {
        parse_setting(setting, entry);
    }
    if (entry.max_slots && !entry.slots) {
        entry.slots = std::min<unsigned>(*entry.max_slots, formats::most_ranks_per_node);
    }
    Host host{lower_case(entry.host),
              {0, static_cast<uint16_t>(entry.port.value_or(wire::default_port))},
              entry.slots,
              entry.port.has_value(),
              entry.max_slots};
    try {
        host.address.ip = resolver(host.name);
    } catch (const std::runtime_error& error) {
        throw Problem(status::failed, "cannot find the address of {}: {}", entry.host,
                      error.what());
    }
    if (host.address.port != wire::default_port) {
        host.name += ':' + std::to_string(host.address.port);
    }
    return host;
}

std::vector<Host> with_ports_of(const std::vector<Host>& file, const std::vector<Host>& list) {
    std::vector<Host> hosts;
    for (const Host& host : list) {
        auto has_its_ip = [&](const Host& known) { return known.address.ip == host.address.ip; };
        if (host.has_port || std::ranges::count(file, host.address, &Host::address) > 0 ||
            std::ranges::none_of(file, has_its_ip)) {
            hosts.push_back(host);
            continue;
        }
        for (const Host& known : file) {
            if (has_its_ip(known) && std::ranges::count(list, known.address, &Host::address) == 0) {
                hosts.emplace_back(known).slots = host.slots;
            }
        }
    }
    return hosts;
}

std::vector<Host> pick_hosts(const std::vector<Host>& file, const std::vector<Host>& list) {
    std::vector<Host> hosts = with_ports_of(file, list);
    bool picks = false;
    for (Host& host : hosts) {
        if (const auto known = std::ranges::find(file, host.address, &Host::address);
            known != file.end()) {
            host.slots = host.slots ? host.slots : known->slots;
            host.max_slots = host.max_slots ? host.max_slots : known->max_slots;
            picks = true;
        }
    }
    if (!picks) {
        hosts.insert(hosts.begin(), file.begin(), file.end());
    }
    return hosts;
}

std::vector<Host> read_hostfiles(const Words& paths) {
    HostList hosts(posix::resolve);
    for (const std::string& path : paths) {
        hosts.add_file_content(path, read_text_file(path));
    }
    return hosts.hosts();
}

std::vector<Host> read_host_lists(const Words& lists) {
    HostList hosts(posix::resolve);
    for (const std::string& list : lists) {
        hosts.add_list(list);
    }
    return hosts.hosts();
}

void HostList::add_file_content(const std::string& path, Bytes content) {
    for_each_line(path, content, "a hostfile",
                  [&](std::string_view line, auto& /*place*/) { add_entry(line); });
    if (hosts_.empty()) {
        throw Problem(status::usage, "{} names no host", path);
    }
}

void HostList::add_list(std::string_view list) {
    for (const std::string& entry : split_host_list(list)) {
        add_entry(entry);
    }
    if (hosts_.empty()) {
        throw Problem(status::usage, "--host names no host");
    }
}

void HostList::add_entry(std::string_view text) {
    const Words words = setting_words(text);
    if (words.empty()) {
        return;
    }
    const std::string without_user = words[0].substr(words[0].find('@') + 1);
    for (const std::string& name : expand_host_ranges(without_user)) {
        add_host(parse_host(name, std::span(words).subspan(1), resolver_));
    }
}

void HostList::add_host(Host host) {
    check_slots(host);
    if (auto known = std::ranges::find(hosts_, host.address, &Host::address);
        known != hosts_.end()) {
        known->slots = known->slots.value_or(1) + host.slots.value_or(1);
        if (host.max_slots) {
            known->max_slots = known->max_slots.value_or(0) + *host.max_slots;
        }
        check_slots(*known);
    } else if (hosts_.size() == wire::max_nodes) {
        throw Problem(status::usage, "there are more than 256 nodes, the limit for a job");
    } else {
        hosts_.push_back(std::move(host));
    }
}

} // namespace barempi::host
