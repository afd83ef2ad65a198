#include "libmpi/comm/group.h"

#include <algorithm>
#include <mpi.h>
#include <unordered_map>

namespace barempi::mpi {

int compare(const Group& one, const Group& other) {
    if (one == other) {
        return MPI_IDENT;
    }
    return one.size() == other.size() &&
                   std::ranges::count(ranks_in(one, other), MPI_UNDEFINED) == 0
               ? MPI_SIMILAR
               : MPI_UNEQUAL;
}

/// Most groups are consecutive processes, in which a rank is a difference. Any other group is
/// searched for one process, and indexed for more.
std::vector<int> ranks_in(const Group& some, const Group& all) {
    std::unordered_map<ProcessId, int> index;
    auto rank_of = [&](ProcessId process) {
        const size_t guess =
            all.empty() ? 0 : static_cast<uint32_t>(process) - static_cast<uint32_t>(all.front());
        if (guess < all.size() && all[guess] == process) {
            return static_cast<int>(guess);
        }
        if (some.size() == 1) {
            const auto found = std::ranges::find(all, process);
            return found == all.end() ? MPI_UNDEFINED : static_cast<int>(found - all.begin());
        }
        for (size_t rank = index.empty() ? 0 : all.size(); rank < all.size(); rank++) {
            index[all[rank]] = static_cast<int>(rank);
        }
        const auto found = index.find(process);
        return found == index.end() ? MPI_UNDEFINED : found->second;
    };
    std::vector<int> ranks(some.size());
    std::ranges::transform(some, ranks.begin(), rank_of);
    return ranks;
}

Group filtered(const Group& group, const Group& other, bool inside) {
    const std::vector<int> ranks = ranks_in(group, other);
    Group result;
    for (size_t rank = 0; rank < group.size(); rank++) {
        if ((ranks[rank] != MPI_UNDEFINED) == inside) {
            result.push_back(group[rank]);
        }
    }
    return result;
}

} // namespace barempi::mpi
