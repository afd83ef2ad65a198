#include "host/common/host_ranges.h"

#include "host/common/values.h"
#include "libwire/messages.h"

namespace barempi::host {
namespace {

constexpr size_t longest_pattern = 4 * kib;

void check_name_count(size_t count, const std::string& pattern) {
    if (count > wire::max_nodes) {
        throw Problem(status::usage, "{} is more than 256 nodes, the limit for a job",
                      pattern.substr(0, 80));
    }
}

/// `ranges` is what stands between two brackets of `pattern`.
Words numbers_in(const std::string& ranges, const std::string& pattern) {
    Words numbers;
    for (const std::string& range : split(ranges, ',')) {
        const NumberRange bounds = parse_range(range, 999'999'999);
        check_name_count(numbers.size() + bounds.last - bounds.first + 1, pattern);
        for (unsigned number = bounds.first; number <= bounds.last; number++) {
            numbers.push_back(
                fmt::format("{:0{}}", number, std::min(range.find('-'), range.size())));
        }
    }
    return numbers;
}

} // namespace

Words expand_host_ranges(const std::string& pattern) {
    Words names{""};
    size_t done = 0;
    for (size_t open = 0; (open = pattern.find('[', done)) != std::string::npos;) {
        const size_t close = pattern.find(']', open);
        if (close == std::string::npos || close == open + 1 || pattern.size() > longest_pattern) {
            throw Problem(status::usage, "\"{}\" is not a range of hosts; write one like pi[01-08]",
                          pattern.substr(0, 80));
        }
        const Words numbers = numbers_in(pattern.substr(open + 1, close - open - 1), pattern);
        check_name_count(names.size() * numbers.size(), pattern);
        for (const std::string& start : std::exchange(names, {})) {
            for (const std::string& number : numbers) {
                names.emplace_back(start).append(pattern, done, open - done).append(number);
            }
        }
        done = close + 1;
    }
    for (std::string& name : names) {
        name.append(pattern, done);
    }
    return names;
}

Words split_host_list(std::string_view list) {
    Words entries{""};
    bool is_in_brackets = false;
    for (const char character : list) {
        is_in_brackets = character == '[' || (is_in_brackets && character != ']');
        if (character == ',' && !is_in_brackets) {
            entries.emplace_back();
        } else {
            entries.back() += character;
        }
    }
    return entries;
}

} // namespace barempi::host
