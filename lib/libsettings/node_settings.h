// node.txt: the settings that a node boots with. docs/raspberry-pi.md has the format.
#pragma once

#include "libnet/dhcp.h"

#include <string>

namespace barempi::settings {

struct NodeSettings {
    std::string name;                       ///< If empty, it is made from the MAC address.
    std::optional<net::IpSettings> address; ///< Without one, the node uses DHCP.
    bool classic = false;

    bool operator==(const NodeSettings&) const = default;

    /// Returns the text of a node.txt, with comments for whoever edits it, and with Windows's line
    /// endings.
    std::string to_text() const;
    /// Applies one line of the form `key = value`. Throws std::invalid_argument, which says what is
    /// wrong.
    void set(std::string_view key, std::string_view value);
    /// Throws likewise if the settings do not fit together.
    void check() const;

  private:
    uint32_t gateway_ = 0; // It is kept apart because its line may come before the address's.
};

struct ParsedSettings {
    NodeSettings settings;
    /// One message for each wrong line, such as "node.txt:3: ...". A node has nobody to ask, so it
    /// goes on without those lines.
    std::vector<std::string> complaints;
};

ParsedSettings parse_settings(Bytes content);

} // namespace barempi::settings
