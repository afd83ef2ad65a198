// A direct-mapped cache from ranks to pointers. It makes a lookup as quick as in an array, with
// memory that does not grow with the job. All ranks of one node fit it.
#pragma once

#include "libformats/process.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace barempi::mpi {

template <typename T> class RankCache {
  public:
    explicit RankCache(unsigned ranks)
        : mask_(std::bit_ceil(std::min(ranks, formats::most_ranks_per_node)) - 1),
          entries_(mask_ + 1) {}

    /// `rank` may be any number.
    T* find(int rank) const {
        const Entry& entry = entries_[rank & mask_];
        return entry.rank == rank ? entry.value : nullptr;
    }
    T& add(int rank, T& value) {
        entries_[rank & mask_] = {rank, &value};
        return value;
    }

  private:
    struct Entry {
        int rank = 0;
        T* value = nullptr;
    };

    unsigned mask_;
    std::vector<Entry> entries_;
};

} // namespace barempi::mpi
