// poll and select. A file is always ready, as on Linux, and so is standard output.
#include "liblinux/clocks.h"
#include "liblinux/descriptors.h"
#include "liblinux/pipe.h"
#include "liblinux/signal_queue.h"

#include <linux/poll.h>

namespace barempi::liblinux {
namespace {

constexpr int readable = POLLIN | POLLRDNORM;
constexpr int writable = POLLOUT | POLLWRNORM;

/// Returns which of the wanted events hold, and those that need no asking. It notes in `wait` if it
/// has asked for standard input.
int events_of(int number, int wanted, Wait& wait) {
    const FileRef file = file_at(number);
    if (!file) {
        return POLLNVAL;
    }
    if (file->kind == OpenFile::Kind::input) {
        wait.for_input |= (wanted & readable) != 0;
        return (wanted & readable) != 0 && proxy::take_input({}) ? wanted & readable : 0;
    }
    const int events = file->pipe          ? file->pipe->events(file->is_writable())
                       : file->is_stream() ? writable
                                           : readable | writable;
    return events & (wanted | POLLERR | POLLHUP);
}

/// Repeats `count` until it finds a descriptor ready. Like Linux, it leaves the rest of the time in
/// `timeout`.
int64_t until_ready(timespec* timeout, const SignalSet* mask, bool has_descriptors, auto count) {
    const auto deadline = deadline_of(timeout);
    if (!deadline) {
        return -EINVAL;
    }
    const signals::TemporaryMask temporary(mask);
    Wait wait{.deadline = *deadline, .if_signalled = -EINTR, .for_signal = !has_descriptors};
    const int64_t result = wait_unless_signalled(
        [&] {
            const int64_t ready = count(wait);
            return ready != 0 ? Answer(ready) : std::nullopt;
        },
        wait);
    if (timeout) {
        *timeout = time_until(*deadline);
    }
    return result == -ETIMEDOUT ? 0 : result;
}

int64_t poll(const Call& call) {
    if (call.arguments[1] > most_descriptors) {
        return -EINVAL;
    }
    const std::span entries(call.pointer<pollfd>(0), call.arguments[1]);
    return until_ready(
        call.pointer<timespec>(2), call.pointer<SignalSet>(3), !entries.empty(), [&](Wait& wait) {
            return std::ranges::count_if(entries, [&](pollfd& entry) {
                entry.revents =
                    static_cast<short>(entry.fd < 0 ? 0 : events_of(entry.fd, entry.events, wait));
                return entry.revents != 0;
            });
        });
}

/// The three sets are for reading, writing and exceptions.
int64_t select(const Call& call) {
    static constexpr std::array wanted{readable | POLLHUP | POLLERR, writable | POLLERR, POLLPRI};
    if (call.integer(0) < 0) {
        return -EINVAL;
    }
    const int count = std::min(call.integer(0), most_descriptors);
    std::array<std::array<uint8_t, most_descriptors / 8>, 3> found{};
    auto count_ready = [&](Wait& wait) -> int64_t {
        int64_t ready = 0;
        for (size_t set = 0; set < found.size(); set++) {
            const auto* bits = call.pointer<uint8_t>(1 + set);
            for (int number = 0; bits && number < count; number++) {
                const auto bit = static_cast<uint8_t>(1U << (number % 8));
                const int events =
                    (bits[number / 8] & bit) != 0 ? events_of(number, wanted[set], wait) : 0;
                if (events == POLLNVAL) {
                    return -EBADF;
                }
                if ((events & wanted[set]) != 0) {
                    found[set][number / 8] |= bit;
                    ready++;
                }
            }
        }
        return ready;
    };
    const auto* mask = call.pointer<const SignalSet*>(5);
    const int64_t result =
        until_ready(call.pointer<timespec>(4), mask ? *mask : nullptr, count > 0, count_ready);
    for (size_t set = 0; result >= 0 && set < found.size(); set++) {
        if (auto* bits = call.pointer<uint8_t>(1 + set)) {
            std::copy_n(found[set].begin(), (count + 7) / 8, bits);
        }
    }
    return result;
}

} // namespace

Answer poll_call(const Call& call) {
    switch (call.number) {
    case __NR_ppoll:
        return poll(call);
    case __NR_pselect6:
        return select(call);
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
