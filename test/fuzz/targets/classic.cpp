// FreeNOS's protocol, from two clients, to ranks that may say anything.
#include "test/fuzz/rig.h"

namespace barempi::fuzzing {

void fuzz(Input input) {
    Rig rig;
    for (int count = 0; input.has_more() && count < 64; count++) {
        const auto choice = input.next<uint8_t>();
        if (choice % 4 == 3) {
            rig.act_as_rank(input);
        } else {
            rig.proxy.receive({1, static_cast<uint16_t>(choice % 2)}, input.piece(largest_datagram),
                              rig.now);
        }
        rig.proxy.step(rig.now += choice / 4 * 100 * millisecond);
    }
}

} // namespace barempi::fuzzing
