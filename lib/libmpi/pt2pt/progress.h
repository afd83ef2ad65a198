// The progress engine: polls the transport, works off the backlog, and waits. A wait spins at
// first, and then sleeps on the rank's doorbell.
//
// Where a function takes a `subject`, that is the request which a wait report names.
#pragma once

#include "libmpi/base/global_lock.h"
#include "libmpi/pt2pt/sender.h"
#include "libmpi/pt2pt/wait_reporter.h"

namespace barempi::mpi {

class Progress {
  public:
    Progress(Transport& transport, Backlog& backlog, Sender& sender, Receiver& receiver,
             const ObjectNames& names);

    /// Makes progress until `done()`.
    template <typename Done> void wait(Done done, const Request* subject = nullptr) {
        for (Spin spin; !done();) {
            if (lock.is_needed()) [[unlikely]] {
                wait_among_threads(done, subject);
                return;
            }
            if (poll_inline()) {
                spin = {};
            } else if (must_sleep(spin)) {
                sleep_unless(done, subject);
                spin = {};
            }
        }
    }

    /// Makes progress until `attempt()` has succeeded, which it does only once.
    template <typename Attempt> void wait_to(Attempt attempt) {
        bool has_succeeded = false;
        wait([&] { return has_succeeded = has_succeeded || attempt(); });
    }

    void wait_for(const Request& request) {
        if (!request.complete) {
            wait_until_complete(request);
        }
    }

    /// Makes the progress that needs no waiting, and returns `done()`.
    template <typename Done> bool test(Done done, const Request* subject = nullptr) {
        for (int pass = 0; !done(); pass++) {
            if (pass == most_passes || !poll()) {
                reporter_.note_idle_poll(subject);
                share_core();
                return false;
            }
        }
        return true;
    }

    /// Looks at every source once. Returns whether anything happened.
    bool poll() noexcept;
    /// Takes what has arrived by now, so that a busy peer cannot hide a quiet one.
    void catch_up() {
        for (int pass = 0; pass < most_passes && poll(); pass++) {
        }
    }
    /// Polls, and lets others have the core. It is for a call that a program may be spinning on.
    void give_way();
    /// For a call that a program could spin on, but that usually has its answer and must be cheap.
    void poll_now_and_then() {
        if (++quick_calls_ % quick_calls_per_poll == 0) [[unlikely]] {
            poll();
        }
    }

    GlobalLock lock;

  private:
    static constexpr unsigned quick_calls_per_poll = 64;
    static constexpr unsigned polls_per_clock_reading = 128;
    static constexpr int most_passes = 256;

    /// How long a wait has polled in vain.
    struct Spin {
        unsigned polls = 0;
        Nanoseconds end = 0;
    };

    [[gnu::always_inline]] bool poll_inline() {
        const bool was_active = transport_.poll(receiver_);
        return (backlog_.is_pending && work_off_backlog()) || was_active;
    }

    /// A poll that finds no memory for a packet asks the proxy for some, so spinning on that could
    /// outlast the interval of the deadlock check, which wakes the rank to try again.
    bool must_sleep(Spin& spin) const {
        return spin.polls++ % polls_per_clock_reading == 0 &&
               (transport_.is_crowded() || receiver_.refused_from != ProcessId::none ||
                (spin.polls > 1 && !has_time_to_spin(spin)));
    }
    bool has_time_to_spin(Spin& spin) const;
    void share_core();
    void wait_until_complete(const Request& request);
    void sleep_unless(FunctionRef<bool()> done, const Request* subject);
    void wait_among_threads(FunctionRef<bool()> done, const Request* subject);
    bool work_off_backlog() noexcept;
    bool run_hooks();

    Transport& transport_;
    Backlog& backlog_;
    Sender& sender_;
    Receiver& receiver_;
    WaitReporter reporter_;
    uint32_t quick_calls_ = 0;
    bool is_in_hook_ = false;
};

} // namespace barempi::mpi
