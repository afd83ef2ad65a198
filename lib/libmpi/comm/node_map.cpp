#include "libmpi/comm/node_map.h"

#include <array>
#include <numeric>

namespace barempi::mpi {

NodeMap::NodeMap(int size, FunctionRef<uint8_t(int)> job_node_of)
    : size_(size), block_(size), boundaries_(size) {
    std::array<int, UINT8_MAX + 1> numbers{}; // One more than ours, by the job's.
    bool is_regular = true;
    for (int rank = 0, last = -1; rank < size; rank++) {
        const uint8_t node = job_node_of(rank);
        if (node != last) {
            block_ = runs_ == 1 ? rank : block_;
            if (numbers[node] == 0) {
                is_regular &= runs_ == count_; // No node joins after the first round.
                numbers[node] = ++count_;
            }
            is_regular &= rank == runs_ * block_ && numbers[node] - 1 == runs_ % count_;
            boundaries_ |= rank;
            runs_++;
            last = node;
        }
    }
    if (is_regular && size <= runs_ * block_) {
        return;
    }

    Tables tables{std::vector<uint8_t>(size), std::vector<int>(size), std::vector<int>(size),
                  std::vector<int>(count_ + 1)};
    for (int rank = 0; rank < size; rank++) {
        tables.node[rank] = numbers[job_node_of(rank)] - 1;
        tables.local_rank[rank] = tables.ranks_before[tables.node[rank] + 1]++;
    }
    std::partial_sum(tables.ranks_before.begin(), tables.ranks_before.end(),
                     tables.ranks_before.begin());
    for (int rank = 0; rank < size; rank++) {
        tables.by_node[tables.ranks_before[tables.node[rank]] + tables.local_rank[rank]] = rank;
    }
    tables_ = std::make_shared<const Tables>(std::move(tables));
}

} // namespace barempi::mpi
