// Whether a rank on Linux sleeps so that only the job itself could wake it. Where that cannot be
// told the answer is no: a deadlock that is missed costs time, but a false alarm costs the job.
#pragma once

#include "libchannel/rank_state.h"

#include <optional>
#include <set>
#include <string>
#include <sys/types.h>

namespace barempi::proxy {

/// The processes that are no ranks. A rank's child may have left children of its own, so only a
/// look at all processes finds those that share its memory. That is taken once, and only if needed.
class Outsiders {
  public:
    using File = std::pair<std::string, uint64_t>; ///< Its device and its inode.

    explicit Outsiders(std::set<pid_t> ranks) : ranks_(std::move(ranks)) {}

    bool have_mapped(const File& file);

  private:
    std::set<pid_t> ranks_;
    std::optional<std::set<File>> mapped_;
};

/// If every thread sleeps on a futex without a timeout, and neither a signal handler nor an
/// outsider can end such a wait, returns how often the threads have gone to sleep. Otherwise it
/// returns nothing.
std::optional<uint64_t> switches_at_rest(pid_t process, const channel::RankState& state,
                                         Outsiders& outsiders);

} // namespace barempi::proxy
