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

std::vector<int> ranks_in(const Group& some, const Group& all) {
    std::unordered_map<ProcessId, int> rank_of(all.size());
    for (int rank = 0; ProcessId process : all) {
        rank_of[process] = rank++;
    }
    std::vector<int> ranks;
    for (ProcessId process : some) {
        const auto found = rank_of.find(process);
        ranks.push_back(found == rank_of.end() ? MPI_UNDEFINED : found->second);
    }
    return ranks;
}

} // namespace barempi::mpi
