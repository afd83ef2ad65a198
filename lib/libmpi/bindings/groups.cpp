// Groups of processes.
#include "libmpi/bindings/binding.h"

namespace barempi::mpi {
namespace {

/// Those of `group` that are, or are not, in `other`.
Group filtered(const Group& group, const Group& other, bool inside) {
    const std::vector<int> ranks = ranks_in(group, other);
    Group result;
    for (size_t rank = 0; rank < group.size(); rank++) {
        if ((ranks[rank] != MPI_UNDEFINED) == inside) {
            result.push_back(group[rank]);
        }
    }
    return result;
}

int rank_within(const Group& group, int rank) {
    if (static_cast<size_t>(rank) >= group.size()) {
        fail(MPI_ERR_RANK, "rank %d is not among the group's %zu ranks", rank, group.size());
    }
    return rank;
}

/// `list(add)` calls `add(rank)` for each rank that the program has named.
template <typename List>
int select(const char* function, MPI_Group handle, bool include, MPI_Group* newgroup, List list) {
    return guarded(function, [&] {
        const Group& group = group_of(handle);
        std::vector<bool> is_named(group.size());
        Group named;
        list([&](int rank) {
            if (is_named[rank_within(group, rank)]) {
                fail(MPI_ERR_RANK, "rank %d is named twice", rank);
            }
            is_named[rank] = true;
            named.push_back(group[rank]);
        });
        REQUIRED(newgroup) = publish(include ? named : filtered(group, named, false));
    });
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

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Group_size, (MPI_Group group, int* size)) {
    return guarded(__func__, [&] { REQUIRED(size) = static_cast<int>(group_of(group).size()); });
}

BAREMPI_DEFINE(int, Group_rank, (MPI_Group group, int* rank)) {
    return guarded(__func__, [&] {
        REQUIRED(rank) = ranks_in({Attachment::get().process()}, group_of(group))[0];
    });
}

BAREMPI_DEFINE(int, Group_translate_ranks,
               (MPI_Group group1, int n, const int* ranks1, MPI_Group group2, int* ranks2)) {
    return guarded(__func__, [&] {
        const Group& from = group_of(group1);
        Group asked;
        for (int rank : ARRAY(ranks1, n)) {
            asked.push_back(rank == MPI_PROC_NULL ? ProcessId::none
                                                  : from[rank_within(from, rank)]);
        }
        const std::vector<int> found = ranks_in(asked, group_of(group2));
        for (size_t index = 0; int& out : ARRAY(ranks2, n)) {
            out = asked[index] == ProcessId::none ? MPI_PROC_NULL : found[index];
            index++;
        }
    });
}

BAREMPI_DEFINE(int, Group_compare, (MPI_Group group1, MPI_Group group2, int* result)) {
    return guarded(__func__,
                   [&] { REQUIRED(result) = compare(group_of(group1), group_of(group2)); });
}

BAREMPI_DEFINE(int, Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup)) {
    return guarded(__func__, [&] {
        Group both = group_of(group1);
        std::ranges::copy(filtered(group_of(group2), both, false), std::back_inserter(both));
        REQUIRED(newgroup) = publish(both);
    });
}

BAREMPI_DEFINE(int, Group_intersection, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup)) {
    return guarded(__func__, [&] {
        REQUIRED(newgroup) = publish(filtered(group_of(group1), group_of(group2), true));
    });
}

BAREMPI_DEFINE(int, Group_difference, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup)) {
    return guarded(__func__, [&] {
        REQUIRED(newgroup) = publish(filtered(group_of(group1), group_of(group2), false));
    });
}

BAREMPI_DEFINE(int, Group_incl, (MPI_Group group, int n, const int* ranks, MPI_Group* newgroup)) {
    return select(__func__, group, true, newgroup, each_of(n, ranks));
}

BAREMPI_DEFINE(int, Group_excl, (MPI_Group group, int n, const int* ranks, MPI_Group* newgroup)) {
    return select(__func__, group, false, newgroup, each_of(n, ranks));
}

BAREMPI_DEFINE(int, Group_range_incl,
               (MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup)) {
    return select(__func__, group, true, newgroup, each_of(n, ranges));
}

BAREMPI_DEFINE(int, Group_range_excl,
               (MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup)) {
    return select(__func__, group, false, newgroup, each_of(n, ranges));
}

BAREMPI_DEFINE(int, Group_free, (MPI_Group * group)) {
    return guarded(__func__, [&] {
        group_of(REQUIRED(group));
        runtime().groups.remove(std::exchange(*group, MPI_GROUP_NULL));
    });
}
