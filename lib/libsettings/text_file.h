// Text as editors on any system save it.
#pragma once

#include "libbase/bytes.h"

#include <string>

namespace barempi::settings {

/// Takes UTF-8 or UTF-16 in either order, with or without a byte-order mark, and with any of the
/// three line endings. Gives UTF-8 with "\n", in which a no-break space is a space.
std::string decode_text(Bytes content);

} // namespace barempi::settings
