#include "libmpi/comm_create/comm_dup.h"

#include "libmpi/coll/internal.h"

namespace barempi::mpi {

/// The broadcast comes first, so that a rank without memory for the copy keeps nobody waiting. Of
/// an intercommunicator's two leaders, the older process chooses.
std::shared_ptr<Communicator> comm_dup(coll::Schedule& schedule, ContextIds& context_ids) {
    Communicator& parent = schedule.communicator();
    const MutableBytes context = schedule.scratch(sizeof(ContextId));
    put(context, bytes_of(context_ids.allocate()));
    if (parent.is_inter() && parent.rank() == 0) {
        parent.local().processes[0] < parent.remote()[0]
            ? schedule.send(schedule.partner(0), context)
            : schedule.receive(schedule.partner(0), context);
    }
    coll::bcast(schedule, context, 0);
    auto copy = std::make_shared<Communicator>(parent.engine(), 0, parent.local(), parent.remote());
    copy->topology = parent.topology;
    copy->session = parent.session;
    if (schedule.is_recorded()) {
        schedule.keep(copy);
    }
    schedule.then([made = copy.get(), context] { made->context = *load<ContextId>(context); });
    return copy;
}

std::shared_ptr<Communicator> comm_dup(Communicator& parent, ContextIds& context_ids) {
    coll::Schedule schedule(parent, coll::Kind::internal);
    return comm_dup(schedule, context_ids);
}

} // namespace barempi::mpi
