#include "libmpi/coll/bcast.h"

#include "libmpi/coll/allgather.h"

namespace barempi::mpi::coll {

void bcast_knomial(Schedule& schedule, const Team& team, int radix, MutableBytes data) {
    const KnomialTree tree(team, radix);
    schedule.receive(tree.parent(), data);
    tree.for_each_child([&](int child) { schedule.start_send(child, data); });
    schedule.wait();
}

/// All receives are posted first, so that no segment waits for a round trip.
void bcast_chain(Schedule& schedule, const Team& leaders, const Team& node, size_t segment_size,
                 MutableBytes data) {
    const KnomialTree tree(node, radix_on_node(segment_size));
    const int place = leaders.place();
    const int before = place > 0 ? leaders.rank_at(place - 1) : tree.parent();
    const int after = leaders.has_this_rank() && place + 1 < leaders.size()
                          ? leaders.rank_at(place + 1)
                          : Schedule::nobody;
    auto segment = [&](size_t index) {
        return part_of(data,
                       {index * segment_size, std::min((index + 1) * segment_size, data.size())});
    };
    struct Posted {
        Request* receive;
    };
    const auto posted = schedule.make_array<Posted>((data.size() - 1) / segment_size + 1);
    for (size_t index = 0; index < posted.size(); index++) {
        posted[index].receive = schedule.start_awaitable_receive(before, segment(index));
    }
    for (size_t index = 0; index < posted.size(); index++) {
        schedule.wait_for(posted[index].receive);
        schedule.start_send(after, segment(index));
        tree.for_each_child([&](int child) { schedule.start_send(child, segment(index)); });
    }
    schedule.wait();
}

/// The scatter leaves each member with the pieces of its subtree, which the allgather then skips.
void bcast_scatter_allgather(Schedule& schedule, const Team& team, MutableBytes data) {
    auto offset_of = [&](int place) { return data.size() * place / team.size(); };
    auto subtree_size = [&](int place) {
        return std::min(place == 0 ? team.size() : place & -place, team.size() - place);
    };
    auto subtree = [&](int place) {
        return part_of(data, {offset_of(place), offset_of(place + subtree_size(place))});
    };
    const int own = team.place();
    schedule.receive(KnomialTree(team, 2).parent(), subtree(own));
    for (auto step = static_cast<int>(std::bit_ceil(unsigned(subtree_size(own)))) / 2; step > 0;
         step /= 2) {
        schedule.start_send(team.rank_at(own + step), subtree(own + step));
        if (subtree(own + step).size() > Schedule::long_send) {
            schedule.wait();
        }
    }
    allgather_bruck(schedule, team, data, offset_of, subtree_size);
}

} // namespace barempi::mpi::coll
