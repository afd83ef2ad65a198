#include "host/mpirun/services/leases.h"

#include "libformats/files.h"

#include <thread>
#include <utility>

namespace barempi::host {

Leases::Holder::Holder(Leases& leases, const struct stat& facts)
    : leases_(leases), file_(leases.files_.try_emplace({facts.st_dev, facts.st_ino}).first) {
    file_->second.holders.insert(this);
}

Leases::Holder::~Holder() {
    file_->second.holders.erase(this);
    if (file_->second.holders.empty()) {
        leases_.files_.erase(file_);
    }
}

/// The node counts from before it has asked, so its lease ends first. The margin is for a node that
/// stalls between reading its clock and answering, and for clocks that differ in rate.
bool Leases::Holder::renew() {
    if (leases_.is_forbidden_ || file_->second.has_changed) {
        return false;
    }
    constexpr std::chrono::nanoseconds lease{formats::FileRequest::lease};
    end_ = std::chrono::steady_clock::now() + lease + lease / 2;
    return true;
}

void Leases::Holder::revoke_all() {
    if (!std::exchange(file_->second.has_changed, true)) {
        for (const Holder* holder : file_->second.holders) {
            std::this_thread::sleep_until(holder->end_);
        }
    }
}

} // namespace barempi::host
