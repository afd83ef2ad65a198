// The files that the node makes up itself: a few of /proc and /sys, and the user's entries in /etc.
#pragma once

#include "libbase/result.h"
#include "liblinux/open_file.h"

namespace barempi::liblinux {

class TextWriter;

struct GeneratedFile {
    std::string_view path;
    unsigned mode;
    void (*write)(TextWriter& out) = nullptr; ///< Null for a folder and for a link.

    /// Returns null for any other path.
    static const GeneratedFile* at(std::string_view path);

    formats::FileFacts facts() const;
    /// An error is a negated errno.
    Result<FileRef, int64_t> open() const;
};

constexpr std::string_view own_program_link = "/proc/self/exe";

/// What that link leads to. It is empty for a program of the node's image.
inline std::string_view own_program() {
    return own_task().program.data();
}

} // namespace barempi::liblinux
