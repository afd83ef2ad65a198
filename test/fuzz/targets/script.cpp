// liblinux ends each part of a `#!` line in its place, so the two must lie apart, within the line.
#include "libimage/script.h"

#include "test/fuzz/fuzzer.h"

#include <string>

namespace barempi::fuzzing {

void fuzz(Input input) {
    const std::string file = "#!" + std::string(as_text(input.rest()));
    const auto [interpreter, argument] = *image::ScriptLine::parse(file);
    const Bytes line = text_bytes(file).first(std::min(file.size(), image::ScriptLine::longest));
    require_within(text_bytes(interpreter), line);
    require_within(text_bytes(argument), line);
    require(interpreter.find_first_of({" \t\n\0", 4}) == std::string::npos);
    require(argument.empty() || argument.data() > interpreter.data() + interpreter.size());
}

} // namespace barempi::fuzzing
