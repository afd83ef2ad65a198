#include "libmpi/comm_create/from_groups.h"

#include "libmpi/comm_create/comm_split.h"
#include "libmpi/comm_create/intercomm_create.h"

namespace barempi::mpi {
namespace {

/// Returns a tag that no other call in the job has.
uint32_t pass_barrier(const GroupCall& call, const Group& group) {
    if (group.size() == 1) {
        return 0;
    }
    const size_t digest = std::hash<std::string_view>{}(as_text(std::as_bytes(std::span(group))));
    const formats::launcher::GroupBarrier barrier{
        std::to_string(digest).append(" ").append(call.stringtag),
        static_cast<uint32_t>(group.size())};
    const uint32_t tag = call.launcher.call(barrier, MPI_ERR_OTHER).tag;
    call.engine.receiver.expect_revivals();
    return tag;
}

} // namespace

/// A group does not know the nodes of its processes, so this is a split, which gathers them.
std::shared_ptr<Communicator> comm_from_group(const GroupCall& call, const Group& group) {
    const int rank = ranks_in({call.engine.self().id}, group)[0];
    Communicator temporary(
        call.engine, contexts::connect,
        {ProcessMap(group), NodeMap::flat(static_cast<int>(group.size())), rank});
    temporary.collectives_begun = pass_barrier(call, group);
    return comm_split(temporary, call.context_ids, 0, rank);
}

std::shared_ptr<Communicator> intercomm_from_groups(const GroupCall& call, const Group& local,
                                                    int leader,
                                                    FunctionRef<ProcessId()> find_remote_leader) {
    auto inter = intercomm_create(*comm_from_group(call, local), call.context_ids, leader, [&] {
        const ProcessId other = find_remote_leader();
        const auto [first, second] = std::minmax(local[leader], other);
        return LeaderLink::through_launcher(other, pass_barrier(call, {first, second}));
    });
    call.engine.receiver.expect_revivals();
    return inter;
}

} // namespace barempi::mpi
