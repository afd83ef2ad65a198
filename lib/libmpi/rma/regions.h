// The memory that a rank has in a window, counted from the window's base.
#pragma once

#include "libmpi/rma/operation.h"

#include <map>
#include <set>

namespace barempi::mpi::rma {

class Regions {
  public:
    /// Returns false if the region overlaps another.
    [[nodiscard]] bool attach(uint64_t offset, uint64_t size) {
        if (size == 0) {
            empty_.insert(offset);
            return true;
        }
        const auto after = ends_.lower_bound(offset + size);
        return (after == ends_.begin() || std::prev(after)->second <= offset) &&
               ends_.emplace(offset, offset + size).second;
    }

    /// Returns false if none begins there.
    bool detach(uint64_t offset) { return ends_.erase(offset) > 0 || empty_.extract(offset); }

    /// A piece may go on from one region into the next.
    bool covers(Piece piece) const {
        auto region = ends_.upper_bound(piece.offset);
        if (region == ends_.begin()) {
            return false;
        }
        uint64_t end = std::prev(region)->second;
        for (;
             !fits(piece.offset, piece.size, end) && region != ends_.end() && region->first == end;
             ++region) {
            end = region->second;
        }
        return fits(piece.offset, piece.size, end);
    }

  private:
    std::map<uint64_t, uint64_t> ends_; // By their beginnings.
    std::multiset<uint64_t> empty_;
};

} // namespace barempi::mpi::rma
