// A hostfile gives usable hosts, or a refusal that names it.
#include "host/common/hostfile.h"

#include "host/common/problem.h"
#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {

void fuzz(Input input) {
    host::HostList list([](const std::string& name) { return 1 + name.size(); });
    try {
        list.add_file_content("boards", input.rest());
    } catch (const host::Problem& problem) {
        require(std::string_view(problem.what()).starts_with("boards"));
        return;
    }
    for (const host::Host& host : list.hosts()) {
        require(!host.name.empty() && host.address.port != 0);
        require(!host.max_slots || host.slots <= host.max_slots);
    }
}

} // namespace barempi::fuzzing
