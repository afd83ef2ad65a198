#include "libmpi/comm/communicator.h"

#include "libmpi/launcher/classic.h"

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

void Communicator::connect(Contact& contact) {
    if (is_classic) {
        await_classic_neighbour(engine_, contact.process);
    }
    contact.peer = &engine_.peers.at(contact.process);
}

Group Communicator::local_group() const {
    return processes_of(std::span(contacts_).first(size_));
}

Group Communicator::partner_group() const {
    return processes_of(std::span(contacts_).last(partner_count_));
}

} // namespace barempi::mpi
