// Making communicators. These bodies check the arguments, and the folder comm_create does the work.
#include "libmpi/api/collective.h"
#include "libmpi/comm_create/comm_dup.h"
#include "libmpi/comm_create/comm_split.h"
#include "libmpi/comm_create/from_groups.h"
#include "libmpi/comm_create/intercomm_create.h"

namespace barempi::mpi::api {
namespace {

/// The ranks that the group's processes have in the communicator's local group.
std::vector<int> ranks_of_group(MPI_Group group, const Communicator& communicator) {
    std::vector<int> ranks = ranks_in(group_of(group), communicator.local_group());
    if (std::ranges::count(ranks, MPI_UNDEFINED) > 0) {
        fail(MPI_ERR_GROUP, "the group has a process that the communicator has not");
    }
    return ranks;
}

/// The other ranks do not notice if a copy callback fails here.
void publish_copy(const std::shared_ptr<Communicator>& copy, Communicator& parent, MPI_Comm& out) {
    out = MPI_COMM_NULL;
    MPI_Comm handle = instance().publish(copy, parent);
    try {
        parent.attributes.copy_to(parent.handle, copy->attributes);
    } catch (...) {
        instance().withdraw(*copy);
        throw;
    }
    out = handle;
}

/// Checks what the two calls that make a communicator from groups have in common.
GroupCall group_call_of(const Group& own, const char* stringtag, MPI_Info info,
                        MPI_Errhandler errhandler) {
    Instance& state = instance();
    check_info(info);
    check_errhandler(errhandler, HandleKind::comm);
    if (std::strlen(&REQUIRED(stringtag)) >= MPI_MAX_STRINGTAG_LEN) {
        fail(MPI_ERR_ARG, "the stringtag has more than %d characters", MPI_MAX_STRINGTAG_LEN - 1);
    }
    if (!own.empty() && std::ranges::count(own, state.self().id) == 0) {
        fail(MPI_ERR_GROUP, "this process is not in the group");
    }
    return {state.engine, state.launcher, state.context_ids, stringtag};
}

/// Also MPI_Comm_idup.
void MPI_Comm_dup(coll::Schedule& schedule, MPI_Comm* newcomm) {
    MPI_Comm& out = REQUIRED(newcomm) = MPI_COMM_NULL;
    publish_copy(comm_dup(schedule, instance().context_ids), schedule.communicator(), out);
}

/// Also MPI_Comm_idup_with_info.
void MPI_Comm_dup_with_info(coll::Schedule& schedule, MPI_Info info, MPI_Comm* newcomm) {
    check_info(info);
    api::MPI_Comm_dup(schedule, newcomm);
}

/// The ranks of an intracommunicator may name groups that are disjoint, which is a split.
void MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* newcomm) {
    Communicator& parent = communicator_of(comm);
    MPI_Comm& out = REQUIRED(newcomm) = MPI_COMM_NULL;
    const std::vector<int> ranks = ranks_of_group(group, parent);
    const auto own = std::ranges::find(ranks, parent.rank());
    const int color = own == ranks.end() ? MPI_UNDEFINED : parent.is_inter() ? 0 : ranks[0];
    out = instance().publish(
        comm_split(parent, instance().context_ids, color, static_cast<int>(own - ranks.begin())),
        parent);
}

void MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* newcomm) {
    Communicator& parent = intracommunicator_of(comm);
    MPI_Comm& out = REQUIRED(newcomm) = MPI_COMM_NULL;
    check_tag(tag);
    const std::vector<int> ranks = ranks_of_group(group, parent);
    const bool is_member = std::ranges::count(ranks, parent.rank()) > 0;
    out = instance().publish(
        is_member ? comm_create_group(parent, instance().context_ids, ranks, tag) : nullptr,
        parent);
}

void MPI_Comm_create_from_group(MPI_Group group, const char* stringtag, MPI_Info info,
                                MPI_Errhandler errhandler, MPI_Comm* newcomm) {
    MPI_Comm& out = REQUIRED(newcomm) = MPI_COMM_NULL;
    const PublishedGroup members = group_of(group);
    const GroupCall call = group_call_of(members, stringtag, info, errhandler);
    if (!members.empty()) {
        out = instance().publish(comm_from_group(call, members), errhandler, members.session);
    }
}

void MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* newcomm) {
    Communicator& parent = communicator_of(comm);
    MPI_Comm& out = REQUIRED(newcomm) = MPI_COMM_NULL;
    if (color < 0 && color != MPI_UNDEFINED) {
        fail(MPI_ERR_ARG, "the color %d is negative", color);
    }
    out = instance().publish(comm_split(parent, instance().context_ids, color, key), parent);
}

void MPI_Intercomm_create(MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm,
                          int remote_leader, int tag, MPI_Comm* newintercomm) {
    Communicator& local = intracommunicator_of(local_comm);
    MPI_Comm& out = REQUIRED(newintercomm) = MPI_COMM_NULL;
    auto find_link = [&] {
        check_tag(tag);
        Communicator& peer = communicator_of(peer_comm);
        const ProcessId other = peer.partners()[checked_rank(remote_leader, peer.partner_count())];
        if (std::ranges::count(local.local_group(), other) > 0) {
            fail(MPI_ERR_RANK, "the remote leader is in the local group");
        }
        return LeaderLink{other, context_for_collectives(peer.context, ContextKind::leaders),
                          static_cast<uint32_t>(tag)};
    };
    out = instance().publish(intercomm_create(local, instance().context_ids,
                                              checked_rank(local_leader, local.size()), find_link),
                             local);
}

void MPI_Intercomm_create_from_groups(MPI_Group local_group, int local_leader,
                                      MPI_Group remote_group, int remote_leader,
                                      const char* stringtag, MPI_Info info,
                                      MPI_Errhandler errhandler, MPI_Comm* newintercomm) {
    MPI_Comm& out = REQUIRED(newintercomm) = MPI_COMM_NULL;
    const PublishedGroup local = group_of(local_group);
    const GroupCall call = group_call_of(local, stringtag, info, errhandler);
    if (local.empty() || remote_group == MPI_GROUP_EMPTY) {
        return;
    }
    auto find_remote_leader = [&] {
        const Group& remote = group_of(remote_group);
        if (!filtered(local, remote, true).empty()) {
            fail(MPI_ERR_GROUP, "the two groups have a process in common");
        }
        return remote[checked_rank(remote_leader, static_cast<int>(remote.size()))];
    };
    const int leader = checked_rank(local_leader, static_cast<int>(local.size()));
    out = instance().publish(intercomm_from_groups(call, local, leader, find_remote_leader),
                             errhandler, local.session);
}

void MPI_Intercomm_merge(MPI_Comm intercomm, int high, MPI_Comm* newintracomm) {
    Communicator& inter = intercommunicator_of(intercomm);
    MPI_Comm& out = REQUIRED(newintracomm) = MPI_COMM_NULL;
    out = instance().publish(intercomm_merge(inter, instance().context_ids, high != 0), inter);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/comm_create.inc"
