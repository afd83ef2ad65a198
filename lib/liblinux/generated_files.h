// The files that the node makes up itself: a few of /proc and /sys, and the user's entries in /etc.
#pragma once

#include "libformats/files.h"

namespace barempi::liblinux {

class TextWriter;

struct GeneratedFile {
    std::string_view path;
    unsigned mode;
    void (*write)(TextWriter& out) = nullptr; ///< Null for a folder and for a link.

    /// Returns null for any other path.
    static const GeneratedFile* at(std::string_view path);

    formats::FileFacts facts() const;
    /// Returns its place among the open files, or a negated errno.
    int64_t open() const;
};

constexpr std::string_view own_program_link = "/proc/self/exe";

} // namespace barempi::liblinux
