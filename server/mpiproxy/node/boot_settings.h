// What the proxy reads from the boot archive, and from the files after it.
#pragma once

#include "libnet/dhcp.h"
#include "server/mpiproxy/node.h"

namespace barempi::proxy {

struct BootSettings {
    Settings proxy;
    std::optional<net::IpSettings> address;
};

/// Logs each wrong line of node.txt. Throws std::runtime_error if there is no key.
BootSettings read_boot_settings(net::Mac mac, void (*log)(std::string_view));

} // namespace barempi::proxy
