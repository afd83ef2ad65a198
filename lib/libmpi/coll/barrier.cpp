#include "libmpi/coll/barrier.h"

#include "libmpi/coll/bcast.h"

namespace barempi::mpi::coll {

[[gnu::noinline]] void barrier_two_level(Schedule& schedule) {
    const Team node = Team::of_node(schedule, schedule.nodes());
    const KnomialTree tree(node, radix_on_node(0));
    tree.for_each_child([&](int child) { schedule.start_receive(child, {}); });
    schedule.wait();
    schedule.send(tree.parent(), {});
    if (node.place() == 0) {
        barrier_dissemination(schedule, Team::of_leaders(schedule, schedule.nodes()));
    }
    bcast_knomial(schedule, node, radix_on_node(0), {});
}

} // namespace barempi::mpi::coll
