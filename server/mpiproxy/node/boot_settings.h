// What the proxy reads from the boot archive, and from the files after it.
#pragma once

#include "libnet/dhcp.h"
#include "libwire/maintenance.h"
#include "server/mpiproxy/node.h"

namespace barempi::proxy {

struct BootSettings {
    Settings proxy;
    std::optional<net::IpSettings> address;
    Bytes trailer; ///< The key and node.txt, with their marks.
    wire::maintenance::Reply facts;
};

/// Logs each wrong line of node.txt. Throws std::runtime_error if there is no key.
BootSettings read_boot_settings(net::Mac mac, void (*log)(std::string_view));

} // namespace barempi::proxy
