#include "libmpi/communicator.h"

#include "libmpi/classic.h"

#include <unordered_map>

namespace barempi::mpi {
namespace {

Group processes_of(std::span<const Communicator::Contact> contacts) {
    Group group(contacts.size());
    std::ranges::transform(contacts, group.begin(), &Member::process);
    return group;
}

} // namespace

Communicator::Communicator(Engine& engine, std::span<const Member> local, int rank,
                           std::span<const Member> remote)
    : engine_(engine), context_(local[rank].context), rank_(rank),
      size_(static_cast<int>(local.size())),
      partner_count_(remote.empty() ? size_ : static_cast<int>(remote.size())) {
    contacts_.reserve(local.size() + remote.size());
    for (std::span<const Member> members : {local, remote}) {
        for (const Member& member : members) {
            contacts_.push_back({member});
        }
    }
    partners_ = contacts_.data() + (remote.empty() ? 0 : size_);
}

void Communicator::meet(Contact& contact) {
    if (is_classic) {
        classic::await_neighbour(engine_, static_cast<int>(contact.process));
    }
    contact.peer = &engine_.peer(contact.process);
}

Group Communicator::local_group() const {
    return processes_of(std::span(contacts_).first(size_));
}

Group Communicator::partner_group() const {
    return processes_of(std::span(contacts_).last(partner_count_));
}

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

} // namespace barempi::mpi
