#include "host/mpirun/services/finalize_barrier.h"

namespace barempi::host {

Replies FinalizeBarrier::release(const ExecPlan& plan) {
    std::erase_if(waiting_, [&](auto& entry) { return plan.processes()[entry.first].has_ended; });
    Replies replies;
    if (waiting_.size() == plan.running()) {
        for (const auto& [process, requester] : std::exchange(waiting_, {})) {
            replies.emplace_back(requester, formats::launcher::Outcome{});
        }
    }
    return replies;
}

} // namespace barempi::host
