// One rank's parts of the windows that the proxy serves.
#pragma once

#include "libbase/function_ref.h"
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
        mpi::rma::LockQueue lock{};
    };

    /// Returns false, having done nothing, if that makes no sense, or if it needs memory and
    /// `may_grow` says no.
    bool change(uint64_t id, const mpi::rma::Exposure& exposure, FunctionRef<bool()> may_grow) {
        using enum mpi::rma::Exposure::Change;
        Window* window = find(id);
        switch (exposure.change) {
        case open:
            return !window && may_grow() &&
                   windows_.emplace(id, Window{.base = exposure.address}).second;
        case attach:
            return window && may_grow() && window->regions.attach(exposure.address, exposure.size);
        case detach:
            return window && window->regions.detach(exposure.address);
        default:
            return windows_.erase(id) > 0;
        }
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
