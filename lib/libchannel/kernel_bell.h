// Ringing a doorbell and sleeping on one through our kernel's calls, for liblinux and the servers.
#pragma once

#include "libchannel/doorbell.h"
#include "libsys/kernel.h"

namespace barempi::channel {

inline void ring_and_wake(Doorbell& bell, unsigned source) {
    if (bell.ring(source)) {
        sys::kernel::wake(bell.word());
    }
}

/// Returns the first true result of `attempt`, and sleeps between attempts until the bell rings.
template <typename Attempt> auto wait_for(Doorbell& bell, Attempt attempt) {
    for (;;) {
        bell.take_pending([](unsigned) {});
        if (auto result = attempt()) {
            return result;
        }
        bell.sleep_unless_pending([&] { sys::kernel::wait({&bell.word(), Doorbell::asleep}); });
    }
}

} // namespace barempi::channel
