#include "libmpi/comm_create/comm_dup.h"

#include "libmpi/coll/internal.h"

namespace barempi::mpi {

/// The allgather comes first, so that a rank without memory for the copy keeps nobody waiting.
std::shared_ptr<Communicator> comm_dup(coll::Schedule& schedule, ContextIds& context_ids) {
    Communicator& parent = schedule.communicator();
    const Member own = new_member(parent.engine(), context_ids);
    const auto contexts = coll::allgather_values(schedule, own.context);
    std::vector<Member> members(parent.contacts().begin(), parent.contacts().end());
    members[parent.rank()] = own;
    auto copy = make_communicator(parent.engine(), std::span(members).first(parent.size()),
                                  std::span(members).subspan(parent.size()));
    copy->topology = parent.topology;
    if (schedule.is_recorded()) {
        schedule.keep(copy);
    }
    schedule.then([contacts = copy->contacts(), contexts] {
        for (size_t index = 0; index < contexts.size(); index++) {
            contacts[index].context = contexts[index];
        }
    });
    return copy;
}

std::shared_ptr<Communicator> comm_dup(Communicator& parent, ContextIds& context_ids) {
    coll::Schedule schedule(parent, coll::Kind::internal);
    return comm_dup(schedule, context_ids);
}

} // namespace barempi::mpi
