// Replaces the control characters in text that a rank or a node wrote, before it reaches a
// terminal.
#pragma once

#include <algorithm>
#include <string>

namespace barempi {

inline std::string printable(std::string_view text) {
    std::string result(text);
    std::ranges::replace_if(
        result, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    return result;
}

} // namespace barempi
