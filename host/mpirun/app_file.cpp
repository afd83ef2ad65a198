#include "host/mpirun/app_file.h"

#include "host/common/text_lines.h"

#include <algorithm>

namespace barempi::host {
namespace {

bool is_blank(char character) {
    return character == ' ' || character == '\t';
}

/// Moves `rest` past a word, in which quotes of either kind keep blanks.
std::string take_word(std::string_view& rest) {
    std::string word;
    while (!rest.empty() && !is_blank(rest[0])) {
        const bool is_quote = rest[0] == '"' || rest[0] == '\'';
        const size_t end = is_quote ? rest.find(rest[0], 1) : 0;
        if (end == std::string_view::npos) {
            throw Problem(status::usage, "a {} is never closed", rest[0]);
        }
        word += is_quote ? rest.substr(1, end - 1) : rest.substr(0, 1);
        rest.remove_prefix(end + 1);
    }
    return word;
}

/// Returns whether the line ends with a backslash, and so goes on in the next.
bool take_words(std::string_view line, Words& words) {
    if (std::ranges::any_of(line, [](unsigned char c) { return c < ' ' && c != '\t'; })) {
        throw Problem(status::usage, "this has control characters; save the file as plain text");
    }
    for (bool is_first = true;; is_first = false) {
        line.remove_prefix(std::ranges::find_if_not(line, is_blank) - line.begin());
        if (line.empty() || line[0] == '#' || (is_first && line.starts_with("//"))) {
            return false;
        }
        if (line[0] == '\\' && std::ranges::all_of(line.substr(1), is_blank)) {
            return true;
        }
        words.push_back(take_word(line));
    }
}

} // namespace

std::vector<AppLine> parse_app_file(const std::string& path, Bytes content) {
    std::vector<AppLine> lines;
    bool goes_on = false;
    for_each_line(path, content, "an app file", [&](auto text, const std::string& place) {
        if (!goes_on) {
            lines.push_back({place, {}});
        }
        goes_on = take_words(text, lines.back().words);
        if (lines.back().words.empty()) {
            lines.pop_back();
            goes_on = false;
        }
    });
    // A line's end separates programs already, so a colon beside it adds nothing.
    for (auto& [place, words] : lines) {
        if (words.back() == ":") {
            words.pop_back();
        }
        if (!words.empty() && words.front() == ":") {
            words.erase(words.begin());
        }
    }
    std::erase_if(lines, [](const AppLine& line) { return line.words.empty(); });
    if (lines.empty()) {
        throw Problem(status::usage, "{} names no program", path);
    }
    return lines;
}

} // namespace barempi::host
