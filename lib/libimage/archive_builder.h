// Writes a boot archive.
#pragma once

#include "libimage/archive.h"

#include <map>
#include <string>
#include <vector>

namespace barempi::image {

using ArchiveFiles = std::map<std::string, std::vector<std::byte>, std::less<>>;

/// Throws std::length_error if a name or the whole is too long.
std::vector<std::byte> build_archive(const ArchiveFiles& files, unsigned most_cores = 0);

} // namespace barempi::image
