#include "host/mpirun/launch/script.h"

#include "host/common/problem.h"
#include "host/common/program_file.h"
#include "libimage/script.h"
#include "libposix/descriptor.h"

namespace barempi::host {

Words interpreter_of(const std::string& path) {
    check_executable(path);
    const std::vector<std::byte> start = posix::read_file(path, image::ScriptLine::longest + 1);
    const std::string_view line = as_text(start).substr(0, as_text(start).find('\n'));
    auto refuse = [&](std::string_view why) {
        return Problem(status::not_runnable, "{} is a script whose first line {}", path, why);
    };
    if (line.starts_with("\xef\xbb\xbf#!")) {
        throw refuse("begins with a byte order mark; save it without one");
    }
    const auto script = image::ScriptLine::parse(line);
    if (!script) {
        return {};
    }
    if (line.ends_with('\r')) {
        throw refuse("ends with a carriage return; convert it with dos2unix");
    }
    if (line.size() > image::ScriptLine::longest) {
        throw refuse("is longer than 255 bytes, Linux's limit");
    }
    if (script->interpreter.empty()) {
        throw refuse("names no interpreter");
    }
    Words words{std::string(script->interpreter), std::string(script->argument)};
    std::erase(words, "");
    return words;
}

} // namespace barempi::host
