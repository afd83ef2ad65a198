// Groups of processes.
#include "libmpi/api/arguments.h"

namespace barempi::mpi::api {
namespace {

int rank_within(const Group& group, int rank) {
    if (static_cast<size_t>(rank) >= group.size()) {
        fail(MPI_ERR_RANK, "rank %d is not among the group's %zu ranks", rank, group.size());
    }
    return rank;
}

/// `list(add)` calls `add(rank)` for each rank that the program has named.
template <typename List>
void select_ranks(MPI_Group handle, bool include, MPI_Group* newgroup, List list) {
    const PublishedGroup& group = group_of(handle);
    std::vector<bool> is_named(group.size());
    Group named;
    list([&](int rank) {
        if (is_named[rank_within(group, rank)]) {
            fail(MPI_ERR_RANK, "rank %d is named twice", rank);
        }
        is_named[rank] = true;
        named.push_back(group[rank]);
    });
    REQUIRED(newgroup) = publish(include ? named : filtered(group, named, false), group.session);
}

auto each_of(int n, const int* ranks) {
    return [=](auto add) { std::ranges::for_each(ARRAY(ranks, n), add); };
}

auto each_of(int n, int (*ranges)[3]) {
    return [=](auto add) {
        for (const auto& [first, last, stride] : ARRAY(ranges, n)) {
            if (stride == 0 || (first != last && (last > first) != (stride > 0))) {
                fail(MPI_ERR_ARG, "a stride of %d does not lead from %d to %d", stride, first,
                     last);
            }
            for (int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride) {
                add(static_cast<int>(rank));
            }
        }
    };
}

void MPI_Group_size(MPI_Group group, int* size) {
    REQUIRED(size) = static_cast<int>(group_of(group).size());
}

void MPI_Group_rank(MPI_Group group, int* rank) {
    REQUIRED(rank) = ranks_in({instance().self().id}, group_of(group))[0];
}

void MPI_Group_translate_ranks(MPI_Group group1, int n, const int* ranks1, MPI_Group group2,
                               int* ranks2) {
    const Group& from = group_of(group1);
    Group asked;
    for (int rank : ARRAY(ranks1, n)) {
        asked.push_back(rank == MPI_PROC_NULL ? ProcessId::none : from[rank_within(from, rank)]);
    }
    const std::vector<int> found = ranks_in(asked, group_of(group2));
    for (size_t index = 0; int& out : ARRAY(ranks2, n)) {
        out = asked[index] == ProcessId::none ? MPI_PROC_NULL : found[index];
        index++;
    }
}

void MPI_Group_compare(MPI_Group group1, MPI_Group group2, int* result) {
    REQUIRED(result) = compare(group_of(group1), group_of(group2));
}

void MPI_Group_union(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
    Group both = group_of(group1);
    std::ranges::copy(filtered(group_of(group2), both, false), std::back_inserter(both));
    REQUIRED(newgroup) =
        publish(both, group_of(group_of(group1).empty() ? group2 : group1).session);
}

void MPI_Group_intersection(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
    REQUIRED(newgroup) =
        publish(filtered(group_of(group1), group_of(group2), true), group_of(group1).session);
}

void MPI_Group_difference(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
    REQUIRED(newgroup) =
        publish(filtered(group_of(group1), group_of(group2), false), group_of(group1).session);
}

void MPI_Group_incl(MPI_Group group, int n, const int* ranks, MPI_Group* newgroup) {
    select_ranks(group, true, newgroup, each_of(n, ranks));
}

void MPI_Group_excl(MPI_Group group, int n, const int* ranks, MPI_Group* newgroup) {
    select_ranks(group, false, newgroup, each_of(n, ranks));
}

void MPI_Group_range_incl(MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup) {
    select_ranks(group, true, newgroup, each_of(n, ranges));
}

void MPI_Group_range_excl(MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup) {
    select_ranks(group, false, newgroup, each_of(n, ranges));
}

void MPI_Group_free(MPI_Group* group) {
    group_of(REQUIRED(group));
    instance().groups.remove(std::exchange(*group, MPI_GROUP_NULL));
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/group.inc"
