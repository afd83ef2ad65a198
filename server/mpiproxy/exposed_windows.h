// One rank's parts of the windows that the proxy serves.
#pragma once

#include "libmpi/rma/lock_queue.h"
#include "libmpi/rma/regions.h"
#include "server/mpiproxy/failure.h"

#include <algorithm>

namespace barempi::proxy {

inline JobFailure outside_of_window(formats::ProcessId origin, formats::ProcessId target) {
    return {Reason::other, "rank " + std::to_string(static_cast<uint32_t>(origin)) +
                               " has used memory that rank " +
                               std::to_string(static_cast<uint32_t>(target)) +
                               " no longer has in a window"};
}

class ExposedWindows {
  public:
    struct Window {
        uint64_t base = 0;
        mpi::rma::Regions regions{};
        mpi::rma::LockQueue lock;
    };

    /// Returns false, having done nothing, if that needs memory and `may_grow` is false, or if it
    /// makes no sense.
    bool change(uint64_t id, const mpi::rma::Exposure& exposure, bool may_grow) {
        using enum mpi::rma::Exposure::Change;
        Window* window = find(id);
        if (exposure.change == open && !window && may_grow) {
            windows_[id].base = exposure.address;
            return true;
        }
        return window && (exposure.change == attach
                              ? may_grow && window->regions.attach(exposure.address, exposure.size)
                          : exposure.change == detach ? window->regions.detach(exposure.address)
                                                      : windows_.erase(id) > 0);
    }

    Window* find(uint64_t id) {
        const auto found = windows_.find(id);
        return found != windows_.end() ? &found->second : nullptr;
    }

    /// Whether any of them has those bytes of the rank's memory.
    bool expose(uint64_t address, uint64_t size) const {
        return std::ranges::any_of(windows_, [&](const auto& each) {
            return each.second.regions.covers({address - each.second.base, size});
        });
    }

  private:
    std::map<uint64_t, Window> windows_;
};

} // namespace barempi::proxy
