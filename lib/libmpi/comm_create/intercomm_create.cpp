#include "libmpi/comm_create/intercomm_create.h"

#include "libmpi/coll/internal.h"

namespace barempi::mpi {
namespace {

/// What a leader tells its group.
struct LeaderResult {
    Error error{MPI_SUCCESS, {}};
    uint64_t remote_size = 0;
};

std::vector<Member> trade_members(Engine& engine, const LeaderLink& link,
                                  std::span<const Member> local) {
    const std::array leaders{Member{engine.self().id, link.own_context}, link.other};
    const auto pair = make_temporary(engine, leaders, link.tag);
    coll::Schedule schedule(*pair, coll::Kind::internal);
    uint64_t count = 0;
    schedule.sendrecv(1, bytes_of(uint64_t{local.size()}), 1, mutable_bytes_of(count));
    std::vector<Member> remote(count);
    schedule.sendrecv(1, std::as_bytes(local), 1, std::as_writable_bytes(std::span(remote)));
    return remote;
}

} // namespace

std::shared_ptr<Communicator> intercomm_create(Communicator& local, ContextIds& context_ids,
                                               int leader, FunctionRef<LeaderLink()> find_link) {
    Engine& engine = local.engine();
    coll::Schedule schedule(local, coll::Kind::internal);
    const auto members = coll::allgather_values(schedule, new_member(engine, context_ids));
    LeaderResult result;
    std::vector<Member> remote;
    if (local.rank() == leader) {
        try {
            remote = trade_members(engine, find_link(), members);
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
    auto inter = make_communicator(engine, members, remote);
    if (!filtered(inter->local_group(), inter->partner_group(), true).empty()) {
        fail(MPI_ERR_COMM, "the two groups have a process in common");
    }
    return inter;
}

} // namespace barempi::mpi
