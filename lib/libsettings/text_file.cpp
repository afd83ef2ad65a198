#include "libsettings/text_file.h"

namespace barempi::settings {
namespace {

/// Half of a surrogate pair comes out as a character of its own, which is good enough for a
/// comment: nothing else in our files goes beyond ASCII.
std::string from_utf16(Bytes content, bool big_endian) {
    std::string text;
    while (auto raw = take<uint16_t>(content)) {
        const unsigned unit = big_endian ? __builtin_bswap16(*raw) : *raw;
        if (unit < 0x80) {
            text += static_cast<char>(unit);
            continue;
        }
        if (unit >= 0x800) {
            text += static_cast<char>(0xe0 | unit >> 12);
        }
        text += static_cast<char>(unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6);
        text += static_cast<char>(0x80 | (unit & 0x3f));
    }
    return text;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (size_t at = 0; (at = text.find(from)) != std::string_view::npos;
         text.remove_prefix(at + from.size())) {
        result.append(text.substr(0, at)).append(to);
    }
    return result.append(text);
}

} // namespace

std::string decode_text(Bytes content) {
    const uint16_t first = load<uint16_t>(content).value_or(0x2020);
    const bool little_endian = first == 0xfeff || (first != 0 && first >> 8 == 0);
    const bool big_endian = first == 0xfffe || (first != 0 && (first & 0xff) == 0);
    std::string text = little_endian || big_endian ? from_utf16(content, big_endian)
                                                   : std::string(as_text(content));
    text = replace_all(text, "\xef\xbb\xbf", ""); // In the middle too, where files were joined.
    text = replace_all(text, "\xc2\xa0", " ");
    return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

} // namespace barempi::settings
