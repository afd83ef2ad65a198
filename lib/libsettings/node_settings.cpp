#include "libsettings/node_settings.h"

#include "libbase/udp_address.h"
#include "libsettings/text_file.h"

#include <algorithm>
#include <arpa/inet.h>
#include <charconv>
#include <map>
#include <stdexcept>

namespace barempi::settings {
namespace {

[[noreturn]] void refuse(std::string_view value, std::string_view why) {
    throw std::invalid_argument('"' + std::string(value.substr(0, 80)) + "\" " + std::string(why));
}

std::string_view trim(std::string_view text, std::string_view blanks = " \t") {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
    return lower;
}

std::optional<uint32_t> parse_ip(std::string_view text) {
    in_addr address{};
    if (text.find('\0') != std::string_view::npos ||
        inet_pton(AF_INET, std::string(text).c_str(), &address) != 1) {
        return std::nullopt;
    }
    return ntohl(address.s_addr);
}

net::IpSettings parse_address(std::string_view text) {
    const size_t slash = std::min(text.find('/'), text.size());
    const auto ip = parse_ip(trim(text.substr(0, slash)));
    const std::string_view digits = trim(text.substr(std::min(slash + 1, text.size())));
    unsigned bits = 0;
    if (!ip || std::from_chars(digits.begin(), digits.end(), bits).ptr != digits.end() ||
        bits < 1 || bits > 30) {
        refuse(text, "is neither dhcp nor an address with its prefix, such as 192.168.1.50/24");
    }
    const uint32_t netmask = UINT32_MAX << (32 - bits);
    if ((*ip & ~netmask) == 0 || (*ip | netmask) == UINT32_MAX || *ip >> 24 == 0 ||
        *ip >> 24 == 127 || *ip >> 24 >= 224) {
        refuse(text, "is not an address that one machine can have");
    }
    return {*ip, netmask};
}

bool parse_switch(std::string_view text) {
    const std::string word = lower_case(text);
    if (word == "yes" || word == "on" || word == "true" || word == "1") {
        return true;
    }
    if (word.empty() || word == "no" || word == "off" || word == "false" || word == "0") {
        return false;
    }
    refuse(text, "is neither yes nor no");
}

std::string parse_name(std::string_view text) {
    auto is_plain = [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
    };
    if (text.size() > 63 || !std::ranges::all_of(text, is_plain)) {
        refuse(text, "is not a name: use up to 63 of a-z, A-Z, 0-9, \"-\", \"_\" and \".\"");
    }
    return std::string(text);
}

} // namespace

void NodeSettings::set(std::string_view key, std::string_view value) {
    if (key == "name") {
        name = parse_name(value);
    } else if (key == "address") {
        const bool by_dhcp = value.empty() || lower_case(value) == "dhcp";
        address = by_dhcp ? std::nullopt : std::optional(parse_address(value));
    } else if (key == "gateway") {
        if (!value.empty() && !parse_ip(value)) {
            refuse(value, "is not an address, such as 192.168.1.1");
        }
        gateway_ = parse_ip(value).value_or(0);
    } else if (key == "classic") {
        classic = parse_switch(value);
    } else {
        refuse(key, "is no setting; there are name, address, gateway and classic");
    }
    if (address) {
        address->gateway = gateway_;
    }
}

void NodeSettings::check() const {
    if (gateway_ != 0 && !address) {
        refuse(ip_text(gateway_), "is a gateway, which goes only with a fixed address");
    }
    if (gateway_ != 0 && ((gateway_ ^ address->address) & address->netmask) != 0) {
        refuse(ip_text(gateway_), "is not on the node's own network");
    }
}

std::string NodeSettings::to_text() const {
    const std::string fixed =
        address ? ip_text(address->address) + '/' + std::to_string(std::popcount(address->netmask))
                : "dhcp";
    std::string text;
    for (const std::string& line : std::initializer_list<std::string>{
             "# This BareMPI node's settings. It reports a wrong line on its console.",
             "",
             "# Without a name, the node makes one from its MAC address.",
             "name = " + name,
             "",
             "# dhcp, or a fixed address with its prefix, such as 192.168.1.50/24.",
             "address = " + fixed,
             "# With a fixed address: the router, if mpirun is on another network.",
             "gateway = " + (gateway_ != 0 ? ip_text(gateway_) : ""),
             "",
             "# yes also serves FreeNOS's protocol, which has no key.",
             std::string("classic = ") + (classic ? "yes" : "no"),
         }) {
        text.append(trim(line)).append("\r\n");
    }
    return text;
}

ParsedSettings parse_settings(Bytes content) {
    using namespace std::string_view_literals;
    ParsedSettings parsed;
    std::map<std::string, size_t> line_of;
    auto attempt = [&](size_t number, auto work) {
        try {
            work();
            return true;
        } catch (const std::invalid_argument& error) {
            parsed.complaints.push_back("node.txt:" + std::to_string(number) + ": " + error.what());
            return false;
        }
    };

    const std::string text = decode_text(content);
    // A boot loader may pad a file with zeros, and DOS's editors end one with Ctrl-Z.
    std::string_view rest = trim(text, "\0\x1a"sv);
    for (size_t number = 1; !rest.empty(); number++) {
        const std::string_view whole = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(whole.size() + 1, rest.size()));
        const std::string_view line = trim(whole.substr(0, whole.find_first_of("#;")));
        const size_t equals = line.find('=');
        attempt(number, [&] {
            if (line.empty()) {
                return;
            }
            if (equals == std::string_view::npos) {
                refuse(line, "is not of the form SETTING = VALUE");
            }
            const std::string key = lower_case(trim(line.substr(0, equals)));
            const std::string_view value = trim(line.substr(equals + 1), " \t\"'");
            if (value.empty() && line_of.contains(key)) {
                return; // The template's empty setting does not undo one that was added above it.
            }
            parsed.settings.set(key, value);
            line_of[key] = number; // As in config.txt, the last line wins.
        });
    }
    if (!attempt(line_of["gateway"], [&] { parsed.settings.check(); })) {
        parsed.settings.set("gateway", "");
    }
    return parsed;
}

} // namespace barempi::settings
