#include "libmpi/pt2pt/request_table.h"

namespace barempi::mpi {

RequestTable::Entry& RequestTable::add(std::unique_ptr<RequestOps> ops, MPI_Comm comm) {
    Entry& entry = handles.add();
    entry.assign({.envelope = empty_envelope, .comm = comm});
    entry.attach(std::move(ops));
    return entry;
}

std::unique_ptr<RequestOps> RequestTable::remove(Entry& entry) {
    entry.ops = nullptr;
    handles.remove(entry);
    return std::move(entry.owned_ops);
}

/// Sweeping only when their number has doubled keeps the cost per request constant.
void RequestTable::adopt(Entry& entry) {
    entry.in_use = false; // Its handle is invalid from now on, but the entry is not free yet.
    orphans_.push_back(&entry);
    if (orphans_.size() > next_sweep_) {
        sweep_orphans();
        next_sweep_ = 2 * orphans_.size();
    }
}

void RequestTable::wait_for_started_orphans(Progress& progress) {
    for (const Entry* orphan : orphans_) {
        if (!orphan->is_receive || orphan->message_size > 0) {
            progress.wait_for(*orphan);
        }
    }
}

bool RequestTable::sweep_orphans() {
    std::erase_if(orphans_, [&](Entry* orphan) {
        if (orphan->complete) {
            remove(*orphan);
        }
        return orphan->complete;
    });
    return orphans_.empty();
}

} // namespace barempi::mpi
