// Tells the proxy what this rank waits for. That happens only on the way to sleep and after a poll
// that found nothing, so a rank that keeps moving pays nothing for it.
#pragma once

#include "libchannel/rank_state.h"
#include "libmpi/matching.h"

namespace barempi::mpi {

/// What has come to this rank, but is of no use to it.
struct Arrivals {
    const Unmatched* oldest_unmatched;
    formats::ProcessId refused_from;
};

/// `subject` may be null.
void describe_wait(formats::WaitReport& out, const Request* subject, const Arrivals& arrivals);

/// Shows a thread as asleep for as long as it lives. If too many are, or the thread is the
/// Attendant, it does nothing.
class ShownAsleep {
  public:
    ShownAsleep(channel::RankState& state, const Request* subject, const Arrivals& arrivals);
    ShownAsleep(const ShownAsleep&) = delete;
    ShownAsleep& operator=(const ShownAsleep&) = delete;
    ~ShownAsleep();

  private:
    formats::WaitReport* place_ = nullptr;
};

/// With --native: lets the proxy take a backtrace before a crash ends the process.
void pose_on_crash();
/// The same at once, for a rank that is about to exit.
void pose_here();

} // namespace barempi::mpi
