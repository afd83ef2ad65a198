// Where our files are. All paths follow from the running command's own, so a prefix can be moved.
#pragma once

#include <filesystem>

namespace barempi::host::installation {

inline std::filesystem::path prefix() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

inline std::filesystem::path headers() {
    return prefix() / "include/barempi";
}

/// Returns the folder of a board's files (see Board::files). That of "native" has the proxy, and
/// bin/ with the image's programs.
inline std::filesystem::path files_for(std::string_view board) {
    return prefix() / "lib/barempi" / board;
}

} // namespace barempi::host::installation
