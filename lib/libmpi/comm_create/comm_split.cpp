#include "libmpi/comm_create/comm_split.h"

#include "libmpi/coll/internal.h"
#include "libmpi/comm_create/comm_dup.h"

namespace barempi::mpi {
namespace {

struct Applicant {
    ProcessId process;
    uint32_t serial; ///< Of the context that it proposes.
    int color;
    int key;
    uint32_t node;
};

/// Returns all members of both groups, the local ones first.
std::span<Applicant> apply(coll::Schedule& schedule, ContextIds& context_ids, int color, int key) {
    const ProcessInfo& self = schedule.communicator().engine().self();
    return coll::allgather_values(
        schedule, Applicant{self.id, serial_of(context_ids.allocate()), color, key, self.node});
}

ContextId context_of_oldest(std::span<const Applicant> applicants) {
    const Applicant oldest = std::ranges::min(applicants, {}, &Applicant::process);
    return make_context(oldest.process, oldest.serial);
}

/// Moves those of that colour to the front, in the order of their keys, and returns them.
std::span<Applicant> select(std::span<Applicant> applicants, int color) {
    const auto others = std::ranges::remove_if(
        applicants, [&](const Applicant& each) { return each.color != color; });
    const std::span chosen(applicants.begin(), others.begin());
    if (!std::ranges::is_sorted(chosen, {}, &Applicant::key)) {
        std::ranges::stable_sort(chosen, {}, &Applicant::key);
    }
    return chosen;
}

ProcessMap processes_of(std::span<const Applicant> members) {
    Group group(members.size());
    std::ranges::transform(members, group.begin(), &Applicant::process);
    return ProcessMap(std::move(group));
}

LocalGroup local_group_of(std::span<const Applicant> members, const Engine& engine) {
    const auto own = std::ranges::find(members, engine.self().id, &Applicant::process);
    return {processes_of(members),
            {static_cast<int>(members.size()),
             [&](int rank) { return static_cast<uint8_t>(members[rank].node); }},
            static_cast<int>(own - members.begin())};
}

} // namespace

std::shared_ptr<Communicator> comm_split(Communicator& parent, ContextIds& context_ids, int color,
                                         int key) {
    coll::Schedule schedule(parent, coll::Kind::internal);
    const auto all = apply(schedule, context_ids, color, key);
    if (color == MPI_UNDEFINED) {
        return nullptr;
    }
    const ContextId context = context_of_oldest(all);
    const auto remote = select(all.subspan(parent.size()), color);
    if (parent.is_inter() && remote.empty()) {
        return nullptr;
    }
    return std::make_shared<Communicator>(
        parent.engine(), context,
        local_group_of(select(all.first(parent.size()), color), parent.engine()),
        processes_of(remote));
}

/// If both groups say the same, the one whose leader is the older process comes first.
std::shared_ptr<Communicator> intercomm_merge(Communicator& inter, ContextIds& context_ids,
                                              bool high) {
    coll::Schedule schedule(inter, coll::Kind::internal);
    const auto all = apply(schedule, context_ids, 0, high ? 1 : 0);
    const auto remote = all.begin() + inter.size();
    if (remote->process < all.front().process) {
        std::ranges::rotate(all, remote);
    }
    return std::make_shared<Communicator>(inter.engine(), context_of_oldest(all),
                                          local_group_of(select(all, 0), inter.engine()));
}

/// The members are known already, so a temporary communicator of them only needs a context.
std::shared_ptr<Communicator> comm_create_group(Communicator& parent, ContextIds& context_ids,
                                                std::span<const int> ranks, int tag) {
    Group group(ranks.size());
    std::ranges::transform(ranks, group.begin(),
                           [&](int rank) { return parent.local().processes[rank]; });
    auto node_of = [&](int rank) {
        return static_cast<uint8_t>(parent.nodes().node_of(ranks[rank]));
    };
    Communicator temporary(
        parent.engine(), context_for_collectives(parent.context, ContextKind::subgroup),
        {ProcessMap(std::move(group)),
         {static_cast<int>(ranks.size()), node_of},
         static_cast<int>(std::ranges::find(ranks, parent.rank()) - ranks.begin())});
    temporary.collectives_begun = tag;
    return comm_dup(temporary, context_ids);
}

} // namespace barempi::mpi
