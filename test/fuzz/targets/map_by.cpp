// The value of --map-by gives a policy within the limits, or a refusal.
#include "host/common/problem.h"
#include "host/mpirun/launch/mapping_policy.h"
#include "libsys/abi.h"
#include "test/fuzz/fuzzer.h"

namespace barempi::fuzzing {

void fuzz(Input input) {
    host::MappingPolicy policy;
    try {
        policy.set_map_by(std::string(as_text(input.rest())));
    } catch (const host::Problem& problem) {
        require(problem.status() == host::status::usage);
    }
    require(policy.ranks_per_node != 0U && policy.cores_per_rank <= sys::max_cores);
    require(policy.has_one_round == policy.ranks_per_node.has_value());
}

} // namespace barempi::fuzzing
