// Asking about communicators, making them and freeing them.
#include "libmpi/bindings/collective.h"
#include "libmpi/collectives/movement.h"
#include "libmpi/construction.h"

namespace barempi::mpi {
namespace {

/// The ranks that the group's processes have in the communicator's local group.
std::vector<int> ranks_of(MPI_Group group, const Communicator& communicator) {
    std::vector<int> ranks = ranks_in(group_of(group), communicator.local_group());
    if (std::ranges::count(ranks, MPI_UNDEFINED) > 0) {
        fail(MPI_ERR_GROUP, "the group has a process that the communicator has not");
    }
    return ranks;
}

/// The other ranks do not notice if a copy callback fails here.
void publish_copy(const std::shared_ptr<Communicator>& copy, Communicator& parent, MPI_Comm& out) {
    out = MPI_COMM_NULL;
    MPI_Comm handle = runtime().publish(copy, parent);
    try {
        parent.attributes.copy_to(parent.handle, copy->attributes);
    } catch (...) {
        runtime().withdraw(*copy);
        throw;
    }
    out = handle;
}

int dup(const char* function, MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm) {
    return collective(function, comm, Kind::construction, [&](Round& round) {
        check_info(info);
        MPI_Comm& out = REQUIRED(newcomm);
        publish_copy(duplicate(round), round.communicator(), out);
    });
}

int free(const char* function, MPI_Comm* comm, bool waits) {
    MPI_Comm handle = comm ? *comm : MPI_COMM_NULL;
    return guarded(function, handle, [&] {
        Communicator& communicator = communicator_of(REQUIRED(comm));
        if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) {
            fail(MPI_ERR_COMM, "a predefined communicator cannot be freed");
        }
        if (waits) {
            Round round(communicator, Kind::barrier);
            collectives::barrier(round);
        }
        runtime().withdraw(communicator);
        *comm = MPI_COMM_NULL;
    });
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Comm_rank, (MPI_Comm comm, int* rank)) {
    return guarded(__func__, comm, [&] { REQUIRED(rank) = communicator_of(comm).rank(); });
}

BAREMPI_DEFINE(int, Comm_size, (MPI_Comm comm, int* size)) {
    return guarded(__func__, comm, [&] { REQUIRED(size) = communicator_of(comm).size(); });
}

BAREMPI_DEFINE(int, Comm_group, (MPI_Comm comm, MPI_Group* group)) {
    return guarded(__func__, comm,
                   [&] { REQUIRED(group) = publish(communicator_of(comm).local_group()); });
}

BAREMPI_DEFINE(int, Comm_compare, (MPI_Comm comm1, MPI_Comm comm2, int* result)) {
    return guarded(__func__, comm1, [&] {
        const Communicator& one = communicator_of(comm1);
        const Communicator& other = communicator_of(comm2);
        const int likeness = std::max(compare(one.local_group(), other.local_group()),
                                      compare(one.partner_group(), other.partner_group()));
        REQUIRED(result) = comm1 == comm2 ? MPI_IDENT : std::max(likeness, MPI_CONGRUENT);
    });
}

BAREMPI_DEFINE(int, Comm_test_inter, (MPI_Comm comm, int* flag)) {
    return guarded(__func__, comm, [&] { REQUIRED(flag) = communicator_of(comm).is_inter(); });
}

BAREMPI_DEFINE(int, Comm_remote_size, (MPI_Comm comm, int* size)) {
    return guarded(__func__, comm,
                   [&] { REQUIRED(size) = intercommunicator_of(comm).partner_count(); });
}

BAREMPI_DEFINE(int, Comm_remote_group, (MPI_Comm comm, MPI_Group* group)) {
    return guarded(__func__, comm,
                   [&] { REQUIRED(group) = publish(intercommunicator_of(comm).partner_group()); });
}

BAREMPI_DEFINE(int, Comm_set_name, (MPI_Comm comm, const char* comm_name)) {
    return guarded(__func__, comm, [&] { communicator_of(comm).name = &REQUIRED(comm_name); });
}

BAREMPI_DEFINE(int, Comm_get_name, (MPI_Comm comm, char* comm_name, int* resultlen)) {
    return guarded(__func__, comm, [&] {
        REQUIRED(resultlen) =
            give_text(communicator_of(comm).name, comm_name, MPI_MAX_OBJECT_NAME - 1);
    });
}

/// No hint changes how a communicator works, and MPI_Comm_get_info lists only those in use.
BAREMPI_DEFINE(int, Comm_set_info, (MPI_Comm comm, MPI_Info info)) {
    return guarded(__func__, comm, [&] {
        communicator_of(comm);
        check_info(info);
    });
}

BAREMPI_DEFINE(int, Comm_get_info, (MPI_Comm comm, MPI_Info* info_used)) {
    return guarded(__func__, comm, [&] {
        communicator_of(comm);
        REQUIRED(info_used) = publish(Hints{});
    });
}

BAREMPI_DEFINE(int, Comm_dup, (MPI_Comm comm, MPI_Comm* newcomm)) {
    return dup(__func__, comm, MPI_INFO_NULL, newcomm);
}

BAREMPI_DEFINE(int, Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm)) {
    return dup(__func__, comm, info, newcomm);
}

BAREMPI_DEFINE(int, Comm_idup, (MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request)) {
    return start_collective(__func__, comm, Kind::construction, request, [&](Round& round) {
        MPI_Comm& out = REQUIRED(newcomm);
        publish_copy(duplicate(round), round.communicator(), out);
    });
}

/// The ranks of an intracommunicator may name groups that are disjoint, which is a split.
BAREMPI_DEFINE(int, Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm* newcomm)) {
    return guarded(__func__, comm, [&] {
        Communicator& parent = communicator_of(comm);
        MPI_Comm& out = REQUIRED(newcomm);
        const std::vector<int> ranks = ranks_of(group, parent);
        const auto own = std::ranges::find(ranks, parent.rank());
        const int color = own == ranks.end() ? MPI_UNDEFINED : parent.is_inter() ? 0 : ranks[0];
        out =
            runtime().publish(split(parent, color, static_cast<int>(own - ranks.begin())), parent);
    });
}

BAREMPI_DEFINE(int, Comm_create_group,
               (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* newcomm)) {
    return guarded(__func__, comm, [&] {
        Communicator& parent = intracommunicator_of(comm);
        MPI_Comm& out = REQUIRED(newcomm);
        check_tag(tag);
        const std::vector<int> ranks = ranks_of(group, parent);
        const bool is_member = std::ranges::count(ranks, parent.rank()) > 0;
        out = runtime().publish(is_member ? gather_subgroup(parent, ranks, tag) : nullptr, parent);
    });
}

BAREMPI_DEFINE(int, Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm* newcomm)) {
    return guarded(__func__, comm, [&] {
        Communicator& parent = communicator_of(comm);
        MPI_Comm& out = REQUIRED(newcomm);
        if (color < 0 && color != MPI_UNDEFINED) {
            fail(MPI_ERR_ARG, "the color %d is negative", color);
        }
        out = runtime().publish(split(parent, color, key), parent);
    });
}

BAREMPI_DEFINE(int, Comm_split_type,
               (MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm)) {
    return guarded(__func__, comm, [&] {
        Communicator& parent = communicator_of(comm);
        MPI_Comm& out = REQUIRED(newcomm);
        check_info(info);
        if (split_type != MPI_COMM_TYPE_SHARED && split_type != MPI_UNDEFINED) {
            fail(MPI_ERR_ARG, "split_type is neither MPI_COMM_TYPE_SHARED nor MPI_UNDEFINED");
        }
        const auto node = static_cast<int>(Attachment::get().facts().node);
        out = runtime().publish(split(parent, split_type == MPI_UNDEFINED ? split_type : node, key),
                                parent);
    });
}

BAREMPI_DEFINE(int, Comm_free, (MPI_Comm * comm)) {
    return free(__func__, comm, false);
}

BAREMPI_DEFINE(int, Comm_disconnect, (MPI_Comm * comm)) {
    return free(__func__, comm, true);
}

BAREMPI_DEFINE(int, Intercomm_create,
               (MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
                int tag, MPI_Comm* newintercomm)) {
    return guarded(__func__, local_comm, [&] {
        Communicator& local = intracommunicator_of(local_comm);
        MPI_Comm& out = REQUIRED(newintercomm);
        auto find_bridge = [&] {
            constexpr uint32_t shift = static_cast<uint32_t>(Traffic::leaders) - 1;
            check_tag(tag);
            Communicator& peer = communicator_of(peer_comm);
            const Member other = peer.partner(checked_rank(remote_leader, peer.partner_count()));
            if (std::ranges::count(local.local_group(), other.process) > 0) {
                fail(MPI_ERR_RANK, "the remote leader is in the local group");
            }
            return Bridge{{other.process, other.context + shift},
                          peer.context() + shift,
                          static_cast<uint32_t>(tag)};
        };
        out = runtime().publish(
            join_groups(local, checked_rank(local_leader, local.size()), find_bridge), local);
    });
}

BAREMPI_DEFINE(int, Intercomm_merge, (MPI_Comm intercomm, int high, MPI_Comm* newintracomm)) {
    return guarded(__func__, intercomm, [&] {
        Communicator& inter = intercommunicator_of(intercomm);
        MPI_Comm& out = REQUIRED(newintracomm);
        out = runtime().publish(merge(inter, high != 0), inter);
    });
}
