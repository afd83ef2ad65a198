// A pattern for output is refused, or expands without reading beyond its end.
#include "host/mpirun/terminal/output_pattern.h"

#include "host/common/problem.h"
#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {

void fuzz(Input input) {
    const std::string text(as_text(input.rest()));
    try {
        const std::string result = host::OutputPattern(text, "rgpht").expand({.node_name = "n"});
        require(result.size() <= text.size() && 2 * result.size() >= text.size());
    } catch (const host::Problem&) {
        require(text.find('%') != std::string::npos);
    }
}

} // namespace barempi::fuzzing
