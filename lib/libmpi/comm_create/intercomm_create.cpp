#include "libmpi/comm_create/intercomm_create.h"

#include "libmpi/coll/internal.h"

namespace barempi::mpi {
namespace {

/// What a leader tells the other.
struct Proposal {
    ContextId context = 0;
    uint64_t size = 0;
};

/// What a leader tells its group.
struct LeaderResult {
    Error error{MPI_SUCCESS, {}};
    ContextId context = 0;
    uint64_t remote_size = 0;
};

/// Returns the other group, and sets `context` to the lower of the two leaders' choices.
Group trade_groups(Engine& engine, const LeaderLink& link, const Group& local, ContextId& context) {
    Communicator pair(engine, link.context,
                      {ProcessMap({engine.self().id, link.other}), NodeMap::flat(2), 0});
    pair.collectives_begun = link.tag;
    coll::Schedule schedule(pair, coll::Kind::internal);
    Proposal theirs;
    schedule.sendrecv(1, bytes_of(Proposal{context, local.size()}), 1, mutable_bytes_of(theirs));
    context = std::min(context, theirs.context);
    Group remote(theirs.size);
    schedule.sendrecv(1, std::as_bytes(std::span(local)), 1,
                      std::as_writable_bytes(std::span(remote)));
    return remote;
}

} // namespace

/// The leader waits for its whole group, so that no spawn or accept begins before all have called.
std::shared_ptr<Communicator> intercomm_create(Communicator& local, ContextIds& context_ids,
                                               int leader, FunctionRef<LeaderLink()> find_link) {
    coll::Schedule schedule(local, coll::Kind::internal);
    coll::barrier(schedule);
    LeaderResult result;
    Group remote;
    if (local.rank() == leader) {
        try {
            result.context = context_ids.allocate();
            remote = trade_groups(local.engine(), find_link(), local.local_group(), result.context);
        } catch (...) {
            result.error = current_error();
        }
        result.remote_size = remote.size();
    }
    coll::bcast(schedule, mutable_bytes_of(result), leader);
    if (result.error.code != MPI_SUCCESS) {
        fail(result.error.code, "%s", result.error.text.data());
    }
    remote.resize(result.remote_size);
    coll::bcast(schedule, std::as_writable_bytes(std::span(remote)), leader);
    if (!filtered(local.local_group(), remote, true).empty()) {
        fail(MPI_ERR_COMM, "the two groups have a process in common");
    }
    return std::make_shared<Communicator>(local.engine(), result.context, local.local(),
                                          ProcessMap(std::move(remote)));
}

} // namespace barempi::mpi
