// The files that people edit, which are the key and node.txt, lie in memory right after a node's
// boot archive. So the node needs no driver for its boot medium. A boot loader can only concatenate
// files, so each ends with a mark.
#pragma once

#include "libsys/abi.h"

namespace barempi::settings {

constexpr std::string_view end_mark = "\x1b[end of a BareMPI file]\n";

struct Trailer {
    Bytes key;
    Bytes settings;
    Bytes whole;

    /// `bytes` start after the archive, and may go on past the trailer.
    static std::optional<Trailer> open(Bytes bytes) {
        const auto text = as_text(bytes).substr(0, sys::largest_archive_trailer);
        const size_t key_end = text.find(end_mark);
        const size_t second = std::min(key_end, text.size()) + end_mark.size();
        const size_t settings_end = text.find(end_mark, second);
        if (settings_end == std::string_view::npos) {
            return std::nullopt;
        }
        return Trailer{bytes.first(key_end), bytes.subspan(second, settings_end - second),
                       bytes.first(settings_end + end_mark.size())};
    }
};

} // namespace barempi::settings
