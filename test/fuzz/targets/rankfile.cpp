// A rankfile gives each rank a node and a run of cores, or a refusal that names it.
#include "host/mpirun/launch/rankfile.h"

#include "host/common/problem.h"
#include "libsys/abi.h"
#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {

void fuzz(Input input) {
    try {
        const auto lines = host::parse_rankfile(
            "ranks", input.rest(), [](const std::string& name) { return 1 + name.size(); });
        require(!lines.empty());
        for (const host::RankfileLine& line : lines) {
            const auto [first, last] = line.cores.value_or(host::NumberRange{});
            require(first <= last && last < sys::max_cores);
        }
    } catch (const host::Problem& problem) {
        require(std::string_view(problem.what()).starts_with("ranks"));
    }
}

} // namespace barempi::fuzzing
