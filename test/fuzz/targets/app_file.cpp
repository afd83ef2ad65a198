// An app file gives lines with words that a program can be passed, or a refusal that names it.
#include "host/mpirun/app_file.h"

#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {

void fuzz(Input input) {
    try {
        for (const host::AppLine& line : host::parse_app_file("apps", input.rest())) {
            require(!line.words.empty() && line.place.starts_with("apps:"));
            for (const std::string& word : line.words) {
                require(word.find('\0') == std::string::npos);
            }
        }
    } catch (const host::Problem& problem) {
        require(std::string_view(problem.what()).starts_with("apps"));
    }
}

} // namespace barempi::fuzzing
