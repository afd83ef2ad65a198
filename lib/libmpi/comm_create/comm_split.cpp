#include "libmpi/comm_create/comm_split.h"

#include "libmpi/coll/internal.h"

namespace barempi::mpi {
namespace {

struct Applicant {
    Member member;
    int color;
    int key;
};

/// Gives those of that colour, in the order of their keys.
std::vector<Member> members_of_color(std::span<Applicant> applicants, int color) {
    std::ranges::stable_sort(applicants, {}, &Applicant::key);
    std::vector<Member> members;
    for (const Applicant& applicant : applicants) {
        if (applicant.color == color) {
            members.push_back(applicant.member);
        }
    }
    return members;
}

} // namespace

std::shared_ptr<Communicator> comm_split(Communicator& parent, ContextIds& context_ids, int color,
                                         int key) {
    coll::Schedule schedule(parent, coll::Kind::internal);
    const Applicant own{new_member(parent.engine(), context_ids), color, key};
    const auto all = coll::allgather_values(schedule, own);
    if (color == MPI_UNDEFINED) {
        return nullptr;
    }
    const auto remote = members_of_color(all.subspan(parent.size()), color);
    if (parent.is_inter() && remote.empty()) {
        return nullptr;
    }
    return make_communicator(parent.engine(), members_of_color(all.first(parent.size()), color),
                             remote);
}

/// If both groups say the same, the one whose leader is the older process comes first.
std::shared_ptr<Communicator> intercomm_merge(Communicator& inter, ContextIds& context_ids,
                                              bool high) {
    coll::Schedule schedule(inter, coll::Kind::internal);
    const Applicant own{new_member(inter.engine(), context_ids), 0, high ? 1 : 0};
    const auto all = coll::allgather_values(schedule, own);
    const auto remote = all.begin() + inter.size();
    if (remote->member.process < all.front().member.process) {
        std::ranges::rotate(all, remote);
    }
    return make_communicator(inter.engine(), members_of_color(all, 0));
}

std::shared_ptr<Communicator> comm_create_group(Communicator& parent, ContextIds& context_ids,
                                                std::span<const int> ranks, int tag) {
    std::vector<Member> members;
    for (int rank : ranks) {
        Member& member = members.emplace_back(parent.contacts()[rank]);
        member.context = context_for_collectives(member.context, ContextKind::subgroup);
    }
    return comm_split(*make_temporary(parent.engine(), members, tag), context_ids, 0, 0);
}

} // namespace barempi::mpi
