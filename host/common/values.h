// Numbers, sizes and times as people type and read them. The parsers throw a Problem of usage.
#pragma once

#include "libbase/time.h"

#include <string>
#include <vector>

namespace barempi::host {

struct NumberRange {
    unsigned first, last;
};

unsigned parse_number(std::string_view text, unsigned lowest, unsigned highest);
/// "2-5", or a single number.
NumberRange parse_range(std::string_view text, unsigned highest);
/// "512M", "2 GiB", "1.5g". Every unit is a power of 1,024, and a bare number is MiB.
uint64_t parse_size(std::string_view text, uint64_t lowest, uint64_t highest);
Nanoseconds parse_seconds(std::string_view text);

std::string size_text(uint64_t bytes);
std::string lower_case(std::string_view text);
/// Quotes a word if a shell would not take it as it is.
std::string for_shell(const std::string& word);
/// Keeps empty parts, but an empty text has none.
std::vector<std::string> split(std::string_view text, char separator);

} // namespace barempi::host
