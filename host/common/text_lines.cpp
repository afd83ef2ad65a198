#include "host/common/text_lines.h"

#include "host/common/values.h"
#include "libposix/descriptor.h"
#include "libsettings/text_file.h"

#include <system_error>

namespace barempi::host {
namespace {

constexpr size_t largest_text_file = mib;

} // namespace

std::vector<std::byte> read_text_file(const std::string& path) {
    try {
        return posix::read_file(path, largest_text_file + 1);
    } catch (const std::system_error& error) {
        throw Problem(status::usage, "{}", error.what());
    }
}

void for_each_line(const std::string& path, Bytes content, std::string_view kind,
                   const std::function<void(std::string_view, const std::string&)>& take) {
    if (content.size() > largest_text_file) {
        throw Problem(status::usage, "{} is larger than 1 MiB, the limit for {}", path, kind);
    }
    size_t number = 0;
    for (const std::string& line : split(settings::decode_text(content), '\n')) {
        const std::string place = fmt::format("{}:{}", path, ++number);
        try {
            take(line, place);
        } catch (const Problem& problem) {
            throw Problem(problem.status(), "{}: {}", place, problem.what());
        }
    }
}

Words setting_words(std::string_view line) {
    Words words;
    bool after_space = true;
    for (char character : line.substr(0, line.find('#'))) {
        if (character == ' ' || character == '\t') {
            after_space = true;
            continue;
        }
        auto joins = [](char c) { return c == '=' || c == ':'; };
        if (words.empty() || (after_space && !joins(character) && !joins(words.back().back()))) {
            words.emplace_back();
        }
        words.back() += static_cast<unsigned char>(character) < ' ' ? '?' : character;
        after_space = false;
    }
    return words;
}

} // namespace barempi::host
