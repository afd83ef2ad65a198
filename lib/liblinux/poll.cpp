// poll and select. A file is always ready, as on Linux. So are the standard streams here: a read of
// the input may still wait, since mpirun reads its own only when a rank does.
#include "liblinux/descriptors.h"

#include <linux/poll.h>

namespace barempi::liblinux {
namespace {

/// With nothing ready, nothing can become so.
int64_t ready_or_wait(int64_t ready, uint64_t timeout) {
    if (ready != 0 || timeout != 0) {
        return ready != 0 ? ready : *answer({__NR_nanosleep, {timeout}});
    }
    for (;;) {
        sys::kernel::wait_any({}, never);
    }
}

int64_t poll(std::span<pollfd> entries, uint64_t timeout) {
    int64_t ready = 0;
    for (pollfd& entry : entries) {
        const Descriptor descriptor = descriptor_at(entry.fd);
        const int possible = descriptor.kind == Descriptor::Kind::input ? POLLIN | POLLRDNORM
                             : descriptor.is_stream()                   ? POLLOUT | POLLWRNORM
                                                      : POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM;
        entry.revents = static_cast<short>(entry.fd < 0 ? 0
                                           : descriptor ? entry.events & possible
                                                        : POLLNVAL);
        ready += entry.revents != 0 ? 1 : 0;
    }
    return ready_or_wait(ready, timeout);
}

/// The three sets are for reading, writing and exceptions.
int64_t select(const Call& call) {
    const int count = call.integer(0);
    if (count < 0) {
        return -EINVAL;
    }
    int64_t ready = 0;
    for (size_t set = 1; set <= 3; set++) {
        auto* bits = call.pointer<uint8_t>(set);
        for (int number = 0; bits && number < std::min(count, most_descriptors); number++) {
            const auto bit = static_cast<uint8_t>(1U << (number % 8));
            if ((bits[number / 8] & bit) == 0) {
                continue;
            }
            const Descriptor descriptor = descriptor_at(number);
            if (!descriptor) {
                return -EBADF;
            }
            const bool is_input = descriptor.kind == Descriptor::Kind::input;
            if (set == 3 || (descriptor.is_stream() && is_input != (set == 1))) {
                bits[number / 8] &= ~bit;
            } else {
                ready++;
            }
        }
    }
    return ready_or_wait(ready, call.arguments[4]);
}

} // namespace

Answer poll_call(const Call& call) {
    switch (call.number) {
    case __NR_ppoll:
        return call.arguments[1] > most_descriptors
                   ? -EINVAL
                   : poll({call.pointer<pollfd>(0), call.arguments[1]}, call.arguments[2]);
    case __NR_pselect6:
        return select(call);
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
