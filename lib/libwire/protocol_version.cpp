#include "libwire/packet.h"

namespace barempi::wire {

/// Raise it with any change to a packet or a message. 0 is maintenance.h's.
const uint8_t protocol_version = 8;

} // namespace barempi::wire
