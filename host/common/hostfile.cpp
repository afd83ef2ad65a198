#include "host/common/hostfile.h"

#include "host/common/problem.h"
#include "host/common/values.h"
#include "libposix/udp_socket.h"
#include "libsettings/text_file.h"
#include "libwire/messages.h"

#include <system_error>

namespace barempi::host {
namespace {

constexpr size_t largest_hostfile = mib;
constexpr unsigned lowest_port = 1024;

struct Entry {
    std::string host;
    std::optional<unsigned> port;
    std::optional<unsigned> slots;
};

/// Splits a line at white space, except around `=` and `:`.
Words words_of(std::string_view line) {
    Words words;
    bool after_space = true;
    for (char character : line) {
        if (character == ' ' || character == '\t') {
            after_space = true;
            continue;
        }
        auto joins = [](char c) { return c == '=' || c == ':'; };
        if (words.empty() || (after_space && !joins(character) && !joins(words.back().back()))) {
            words.emplace_back();
        }
        words.back() += static_cast<unsigned char>(character) < ' ' ? '?' : character;
        after_space = false;
    }
    return words;
}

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
    Entry entry{parts[0], {}, {}};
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
    const std::string name = lower_case(word.substr(0, equals));
    if (equals == std::string::npos || (name != "slots" && name != "port")) {
        throw Problem(status::usage,
                      "\"{}\" is neither slots=N nor port=N; write one host on each line",
                      word.substr(0, 80));
    }
    const std::string value = word.substr(equals + 1);
    if (value.empty() || value.find_first_not_of("0123456789") != std::string::npos) {
        throw Problem(status::usage, "\"{}\" is not a number", word);
    }
    if (name == "slots") {
        set_once(entry.slots, parse_number(value, 1, formats::most_ranks_per_node),
                 "the number of slots");
    } else {
        set_once(entry.port, parse_number(value, 1, UINT16_MAX), "the port");
    }
}

} // namespace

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
        try {
            hosts.add_file_content(path, posix::read_file(path, largest_hostfile + 1));
        } catch (const std::system_error& error) {
            throw Problem(status::usage, "{}", error.what());
        }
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
    if (content.size() > largest_hostfile) {
        throw Problem(status::usage, "{} is larger than 1 MiB, the limit for a hostfile", path);
    }
    size_t number = 0;
    for (const std::string& line : split(settings::decode_text(content), '\n')) {
        number++;
        try {
            add_entry(std::string_view(line).substr(0, line.find('#')));
        } catch (const Problem& problem) {
            throw Problem(problem.status(), "{}:{}: {}", path, number, problem.what());
        }
    }
    if (hosts_.empty()) {
        throw Problem(status::usage, "{} names no host", path);
    }
}

void HostList::add_list(std::string_view list) {
    for (const std::string& entry : split(list, ',')) {
        add_entry(entry);
    }
    if (hosts_.empty()) {
        throw Problem(status::usage, "--host names no host");
    }
}

void HostList::add_entry(std::string_view text) {
    const Words words = words_of(text);
    if (words.empty()) {
        return;
    }
    Entry entry = parse_first_word(words[0]);
    for (const std::string& word : std::span(words).subspan(1)) {
        parse_setting(word, entry);
    }
    Host host{lower_case(entry.host),
              {0, static_cast<uint16_t>(entry.port.value_or(wire::default_port))},
              entry.slots,
              entry.port.has_value()};
    try {
        host.address.ip = resolver_(host.name);
    } catch (const std::runtime_error& error) {
        throw Problem(status::failed, "cannot find the address of {}: {}", entry.host,
                      error.what());
    }
    if (host.address.port != wire::default_port) {
        host.name += ':' + std::to_string(host.address.port);
    }

    if (auto known = std::ranges::find(hosts_, host.address, &Host::address);
        known != hosts_.end()) {
        known->slots = known->slots.value_or(1) + host.slots.value_or(1);
        if (known->slots > formats::most_ranks_per_node) {
            throw Problem(status::usage, "{} now has more than 128 slots, the limit for a node",
                          host.name);
        }
    } else if (hosts_.size() == wire::max_nodes) {
        throw Problem(status::usage, "there are more than 256 nodes, the limit for a job");
    } else {
        hosts_.push_back(std::move(host));
    }
}

} // namespace barempi::host
