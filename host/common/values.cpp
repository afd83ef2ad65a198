#include "host/common/values.h"

#include "host/common/problem.h"
#include "libbase/bytes.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <ranges>

namespace barempi::host {
namespace {

/// Reads a number that is not negative, and moves `text` past it.
std::optional<double> take_decimal(std::string_view& text) {
    double value = 0;
    const auto [end, error] =
        std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed);
    if (error != std::errc{} || std::isnan(value) || value < 0 || value >= 1e15) {
        return std::nullopt;
    }
    text = {end, text.end()};
    return value;
}

} // namespace

unsigned parse_number(std::string_view text, unsigned lowest, unsigned highest) {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error == std::errc::invalid_argument || end != text.end()) {
        throw Problem(status::usage, "\"{}\" is not a number", text);
    }
    if (error != std::errc{} || value < lowest || value > highest) {
        throw Problem(status::usage, "{} is out of range; give a number from {} to {}", text,
                      lowest, highest);
    }
    return static_cast<unsigned>(value);
}

NumberRange parse_range(std::string_view text, unsigned highest) {
    const size_t dash = text.find('-');
    const unsigned first = parse_number(text.substr(0, dash), 0, highest);
    const unsigned last =
        dash == std::string_view::npos ? first : parse_number(text.substr(dash + 1), 0, highest);
    if (last < first) {
        throw Problem(status::usage, "{} runs backwards; write the lower number first", text);
    }
    return {first, last};
}

uint64_t parse_size(std::string_view text, uint64_t lowest, uint64_t highest) {
    std::string_view rest = text;
    const auto number = take_decimal(rest);
    std::string unit = lower_case(rest.substr(rest.starts_with(' ') ? 1 : 0));
    unit = unit.empty() ? "m" : unit;
    const size_t power = std::string_view("kmgt").find(unit[0]);
    const std::string tail = unit.substr(1);
    if (!number || power == std::string_view::npos ||
        !(tail.empty() || tail == "b" || tail == "ib")) {
        throw Problem(status::usage, "\"{}\" is not a size; write one like 512M or 2G", text);
    }
    const double bytes = *number * static_cast<double>(kib << (10 * power));
    if (bytes < static_cast<double>(lowest) || bytes > static_cast<double>(highest)) {
        throw Problem(status::usage, "{} is too {}; give a size from {} to {}", text,
                      bytes < static_cast<double>(lowest) ? "little" : "much", size_text(lowest),
                      size_text(highest));
    }
    return static_cast<uint64_t>(bytes);
}

Nanoseconds parse_seconds(std::string_view text) {
    std::string_view rest = text;
    const auto seconds = take_decimal(rest);
    if (!seconds || *seconds > 1e9 || !(rest.empty() || rest == "s")) {
        throw Problem(status::usage, "\"{}\" is not a number of seconds", text);
    }
    return static_cast<Nanoseconds>(*seconds * second);
}

std::string size_text(uint64_t bytes) {
    const uint64_t unit = bytes >= gib ? gib : bytes >= mib ? mib : kib;
    return fmt::format("{:.4g} {}", static_cast<double>(bytes) / static_cast<double>(unit),
                       unit == gib   ? "GiB"
                       : unit == mib ? "MiB"
                                     : "KiB");
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
    return lower;
}

std::string for_shell(const std::string& word) {
    if (!word.empty() && word.find_first_of(" \t\n\"'\\$`*?;&|<>()#") == std::string::npos) {
        return word;
    }
    std::string quoted = "\"";
    for (char character : word) {
        quoted += std::strchr("\"\\$`", character) ? std::string{'\\', character}
                                                   : std::string{character};
    }
    return quoted + '"';
}

Words split(std::string_view text, char separator) {
    Words parts;
    for (auto part : std::views::split(text, separator)) {
        parts.emplace_back(part.begin(), part.end());
    }
    return parts;
}

} // namespace barempi::host
