// The `#!` line of a script, as Linux reads it. Freestanding.
#pragma once

#include <optional>
#include <string_view>

namespace barempi::image {

struct ScriptLine {
    static constexpr size_t longest = 255;
    /// How many scripts may lead to one program.
    static constexpr size_t most_nested = 4;

    std::string_view interpreter; ///< It is empty if the line names none.
    std::string_view argument;    ///< All the rest is one argument, or none.

    /// Returns nothing for a file that is no script.
    static constexpr std::optional<ScriptLine> parse(std::string_view file) {
        constexpr std::string_view blanks = " \t";
        if (!file.starts_with("#!")) {
            return std::nullopt;
        }
        std::string_view rest = file.substr(0, longest);
        rest = rest.substr(0, rest.find_first_of({"\n\0", 2}));
        rest = rest.substr(2, rest.find_last_not_of(blanks) - 1);
        auto skip = [&](size_t count) {
            rest.remove_prefix(count < rest.size() ? count : rest.size());
        };
        skip(rest.find_first_not_of(blanks));
        const std::string_view interpreter = rest.substr(0, rest.find_first_of(blanks));
        skip(rest.find_first_not_of(blanks, interpreter.size()));
        return ScriptLine{interpreter, rest};
    }
};

} // namespace barempi::image
