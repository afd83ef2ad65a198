// The user's key on disk.
#pragma once

#include "libwire/key.h"

namespace barempi::host {

/// An empty path means ~/.config/barempi/key, which is made on first use. With `may_create`, so is
/// any other. A file that exists is never replaced.
wire::Key load_key(const std::string& path, bool may_create = false);

} // namespace barempi::host
