// All that the ranks of a running job can write for the proxy to read.
#include "test/fuzz/rig.h"

namespace barempi::fuzzing {

void fuzz(Input input) {
    Rig rig;
    rig.tell(Rig::usual_exec());
    rig.run();
    rig.run();
    rig.tell(wire::Start{});
    rig.tell(wire::Recv{mib});
    for (int count = 0; input.has_more() && count < 64; count++) {
        rig.act_as_rank(input);
        rig.proxy.step(rig.now);
    }
    rig.tell(wire::Check{});
    rig.tell(wire::Inspect{});
    rig.run();
}

} // namespace barempi::fuzzing
