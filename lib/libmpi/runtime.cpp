#include "libmpi/runtime.h"

namespace barempi::mpi {
namespace {

std::vector<channel::ProcessId> processes_from(uint32_t first, uint32_t count) {
    std::vector<channel::ProcessId> processes(count);
    std::ranges::generate(processes, [&] { return channel::ProcessId{first++}; });
    return processes;
}

} // namespace

constinit Runtime* active_runtime = nullptr;

Runtime::Runtime(int level)
    : world(engine, MPI_COMM_WORLD, 0, static_cast<int>(Attachment::get().rank()),
            processes_from(0, Attachment::get().world_size())),
      self(engine, MPI_COMM_SELF, 2, 0, processes_from(Attachment::get().rank(), 1)),
      thread_level(level) {
    world.is_classic = Attachment::get().facts().classic != 0;
}

/// Sweeping only when their number has doubled keeps the cost per request constant.
void Runtime::adopt(Operations::Entry& operation) {
    operation.in_use = false;
    orphans_.push_back(&operation);
    if (orphans_.size() > next_sweep_) {
        std::erase_if(orphans_, [&](Operations::Entry* orphan) {
            if (orphan->request.complete) {
                operations.remove(*orphan);
            }
            return orphan->request.complete;
        });
        next_sweep_ = 2 * orphans_.size();
    }
}

/// A freed receive may never match, so it is not awaited; but it gets what has arrived for it.
void Runtime::finish() {
    buffered.detach();
    for (const Operations::Entry* orphan : orphans_) {
        const Request& request = orphan->request;
        if (orphan->is_receive) {
            engine.test([&] { return request.complete; });
        }
        if (!orphan->is_receive || request.message_size > 0) {
            engine.wait_for(request);
        }
    }
    engine.flush();
}

} // namespace barempi::mpi
