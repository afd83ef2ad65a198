// Writes down what this rank waits for, where the proxy can read it. That happens only on the way
// to sleep and after a poll that found nothing, so a rank that keeps moving pays nothing for it.
#pragma once

#include "libmpi/pt2pt/receiver.h"

namespace barempi::mpi {

/// Knows the communicators, windows and files, which are on higher floors.
class ObjectNames {
  public:
    /// Fills in the report's communicator and its size. It must need no memory, since the lack of
    /// that may be what the rank waits for.
    virtual void describe(MPI_Comm handle, formats::WaitReport& report) const noexcept = 0;

  protected:
    ~ObjectNames() = default;
};

/// Each function's `subject` is the request that the wait is about, or null.
class WaitReporter {
  public:
    WaitReporter(channel::RankState& state, Receiver& receiver, const ObjectNames& names)
        : state_(state), receiver_(receiver), names_(names) {}

    /// Shows the calling thread as asleep while `sleep` runs. It is not shown if too many threads
    /// are, or if it is the progress thread.
    void show_asleep(const Request* subject, FunctionRef<void()> sleep);
    /// For a call such as MPI_Test that has found nothing.
    void note_idle_poll(const Request* subject);

  private:
    void describe(formats::WaitReport& report, const Request* subject) const;

    channel::RankState& state_;
    Receiver& receiver_;
    const ObjectNames& names_;
    uint32_t taken_at_last_poll_ = 0;
    uint32_t polls_in_a_row_ = 0; // With no packet between them.
};

} // namespace barempi::mpi
