#include "libmpi/coll/allgather.h"

#include "libmpi/coll/bcast.h"

namespace barempi::mpi::coll {
namespace {

/// Calls `visit(rank)` for the ranks of the first `count` nodes, node by node.
template <typename Visit> void in_node_order(const NodeMap& nodes, int count, Visit visit) {
    for (int node = 0; node < count; node++) {
        for (int local_rank = 0, size = nodes.size_of(node); local_rank < size; local_rank++) {
            visit(nodes.rank_at(node, local_rank));
        }
    }
}

/// The rank that is one step on, or back, in that order and around the ring.
int neighbour_of(const NodeMap& nodes, int rank, int step) {
    const int node = nodes.node_of(rank);
    const int local_rank = nodes.local_rank_of(rank) + step;
    if (local_rank >= 0 && local_rank < nodes.size_of(node)) {
        return nodes.rank_at(node, local_rank);
    }
    const int next = (node + step + nodes.count()) % nodes.count();
    return nodes.rank_at(next, step > 0 ? 0 : nodes.size_of(next) - 1);
}

void gather_on_node(Schedule& schedule, const Team& node, Blocks blocks, MutableBytes line) {
    for (int place = 0; place < node.size(); place++) {
        const int rank = node.rank_at(place);
        const MutableBytes room = line.first(blocks[rank].size());
        place == 0 ? schedule.copy(blocks[rank], room) : schedule.start_receive(rank, room);
        line = part_of(line, {room.size(), line.size()});
    }
    schedule.wait();
}

} // namespace

/// Blocks that wrap around the end of the line go in two messages.
void allgather_bruck(Schedule& schedule, const Team& team, MutableBytes line,
                     FunctionRef<size_t(int)> offset_of, FunctionRef<int(int)> held_by) {
    const int size = team.size();
    for (int have = 1; have < size; have *= 2) {
        auto for_each_missing = [&](int place, auto move) {
            const int first = place + std::max(have, held_by(place));
            const int end = place + std::min(2 * have, size);
            if (first < std::min(end, size)) {
                move(part_of(line, {offset_of(first), offset_of(std::min(end, size))}));
            }
            if (std::max(first, size) < end) {
                move(part_of(line,
                             {offset_of(std::max(first, size) - size), offset_of(end - size)}));
            }
        };
        const int to = team.place_at(-have);
        const int from = team.place_at(have);
        for_each_missing(to, [&](Bytes part) { schedule.start_send(team.rank_at(to), part); });
        std::array<Request*, 2> receives{};
        for_each_missing(team.place(), [&](MutableBytes part) {
            receives[receives[0] ? 1 : 0] =
                schedule.start_awaitable_receive(team.rank_at(from), part);
        });
        schedule.wait_for(receives[0]);
        schedule.wait_for(receives[1]);
        if (line.size() / size * have > Schedule::long_send) {
            schedule.wait();
        }
    }
    schedule.wait();
}

/// The blocks are lined up node by node: in scratch memory, unless the buffer has them so.
void allgather_two_level(Schedule& schedule, const NodeMap& nodes, Blocks blocks) {
    const bool is_lined_up = nodes.is_in_rank_order() && blocks.is_contiguous();
    const size_t total = blocks.total_size();
    const MutableBytes line =
        is_lined_up ? part_of(blocks[0], {0, total}) : schedule.scratch(total);
    auto offset_of = [&](int node) {
        size_t offset = blocks.is_even() ? nodes.ranks_before(node) * blocks[0].size() : 0;
        in_node_order(nodes, blocks.is_even() ? 0 : node,
                      [&](int rank) { offset += blocks[rank].size(); });
        return offset;
    };
    const Team node = Team::of_node(schedule, nodes);
    if (node.place() == 0) {
        const Team leaders = Team::of_leaders(schedule, nodes);
        gather_on_node(schedule, node, blocks,
                       part_of(line, {offset_of(leaders.place()), line.size()}));
        allgather_bruck(schedule, leaders, line, offset_of, [](int /*place*/) { return 1; });
    } else {
        schedule.send(node.rank_at(0), blocks[schedule.rank()]);
    }
    bcast_knomial(schedule, node, radix_on_node(total), line);
    if (!is_lined_up) {
        // A flat map is not the communicator's, and may be gone by the time of this step.
        const NodeMap* order = nodes.is_in_rank_order() ? nullptr : &schedule.nodes();
        schedule.then([=] {
            Bytes rest = line;
            auto unpack = [&](int rank) {
                put(blocks[rank], rest.first(blocks[rank].size()));
                rest = rest.subspan(blocks[rank].size());
            };
            order ? in_node_order(*order, order->count(), unpack)
                  : in_node_order(NodeMap::flat(blocks.count()), blocks.count(), unpack);
        });
    }
}

void allgather_ring(Schedule& schedule, Blocks blocks) {
    const int to = neighbour_of(schedule.nodes(), schedule.rank(), 1);
    const int from = neighbour_of(schedule.nodes(), schedule.rank(), -1);
    for (int step = 1, newest = schedule.rank(); step < schedule.size(); step++) {
        const int next = neighbour_of(schedule.nodes(), newest, -1);
        schedule.sendrecv(to, blocks[std::exchange(newest, next)], from, blocks[next]);
    }
}

} // namespace barempi::mpi::coll
