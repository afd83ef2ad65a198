// Graph topologies: known whole to every rank, or distributed.
#include "libmpi/api/topology.h"
#include "libmpi/coll/selection.h"

#include <numeric>

namespace barempi::mpi::api {
namespace {

std::span<const int> neighbours_of(const Topology& graph, int rank) {
    const int first =
        checked_rank(rank, static_cast<int>(graph.index.size())) == 0 ? 0 : graph.index[rank - 1];
    return std::span(graph.edges).subspan(first, graph.index[rank] - first);
}

std::vector<int> checked_ranks(std::span<const int> ranks, int size) {
    std::ranges::for_each(ranks, [&](int rank) { checked_rank(rank, size); });
    return {ranks.begin(), ranks.end()};
}

Topology checked_graph(const Communicator& parent, int nnodes, const int* index, const int* edges) {
    const auto ends = ARRAY(index, nnodes);
    if (nnodes > parent.size()) {
        fail(MPI_ERR_ARG, "the graph has more than the communicator's %d ranks", parent.size());
    }
    if (!std::ranges::is_sorted(ends) || (nnodes > 0 && ends[0] < 0)) {
        fail(MPI_ERR_ARG, "the values of index are negative or decrease");
    }
    return {.kind = MPI_GRAPH,
            .index = {ends.begin(), ends.end()},
            .edges = checked_ranks(ARRAY(edges, nnodes > 0 ? ends.back() : 0), nnodes)};
}

std::vector<int> checked_weights(const int* weights, int count) {
    if (weights == MPI_UNWEIGHTED || count == 0) {
        return std::vector<int>(count, 1);
    }
    const auto values = ARRAY(weights, count);
    if (weights == MPI_WEIGHTS_EMPTY || std::ranges::min(values) < 0) {
        fail(MPI_ERR_ARG, "a weight is missing or negative");
    }
    return {values.begin(), values.end()};
}

/// One end of an edge, as the rank at that end gets to hear of it.
struct EdgeEnd {
    int is_source, other, weight;
};

/// Sends each rank its list, and returns all that the others have for this one.
std::vector<EdgeEnd> deliver(Communicator& communicator, std::vector<std::vector<EdgeEnd>>& lists) {
    coll::Schedule schedule(communicator, coll::Kind::internal);
    const coll::BlockList out = schedule.make_blocks(lists.size());
    const coll::BlockList in = schedule.make_blocks(lists.size());
    std::vector<size_t> counts(lists.size());
    for (size_t rank = 0; rank < lists.size(); rank++) {
        counts[rank] = lists[rank].size();
        out[rank] = std::as_writable_bytes(std::span(lists[rank]));
    }
    coll::alltoall_in_place(schedule, coll::Blocks::even(std::as_writable_bytes(std::span(counts)),
                                                         communicator.size()));
    std::vector<EdgeEnd> ends(std::reduce(counts.begin(), counts.end()));
    for (size_t rank = 0, first = 0; rank < lists.size(); first += counts[rank++]) {
        in[rank] = std::as_writable_bytes(std::span(ends).subspan(first, counts[rank]));
    }
    coll::alltoall(schedule, out, in);
    return ends;
}

void MPI_Graph_create(MPI_Comm comm, int nnodes, const int* index, const int* edges,
                      int /*reorder*/, MPI_Comm* comm_graph) {
    Communicator& parent = intracommunicator_of(comm);
    MPI_Comm& out = REQUIRED(comm_graph) = MPI_COMM_NULL;
    Topology graph = checked_graph(parent, nnodes, index, edges);
    out = split_with_topology(parent, parent.rank() < nnodes ? 0 : MPI_UNDEFINED, [&](int rank) {
        const auto neighbours = neighbours_of(graph, rank);
        graph.sources = graph.destinations = {neighbours.begin(), neighbours.end()};
        return graph;
    });
}

void MPI_Graph_map(MPI_Comm comm, int nnodes, const int* index, const int* edges, int* newrank) {
    const Communicator& parent = intracommunicator_of(comm);
    checked_graph(parent, nnodes, index, edges);
    REQUIRED(newrank) = parent.rank() < nnodes ? parent.rank() : MPI_UNDEFINED;
}

void MPI_Graphdims_get(MPI_Comm comm, int* nnodes, int* nedges) {
    const Topology& graph = topology_of(comm, MPI_GRAPH);
    REQUIRED(nnodes) = static_cast<int>(graph.index.size());
    REQUIRED(nedges) = static_cast<int>(graph.edges.size());
}

void MPI_Graph_get(MPI_Comm comm, int maxindex, int maxedges, int* index, int* edges) {
    const Topology& graph = topology_of(comm, MPI_GRAPH);
    give_values(graph.index, ARRAY(index, maxindex));
    give_values(graph.edges, ARRAY(edges, maxedges));
}

void MPI_Graph_neighbors_count(MPI_Comm comm, int rank, int* nneighbors) {
    REQUIRED(nneighbors) =
        static_cast<int>(neighbours_of(topology_of(comm, MPI_GRAPH), rank).size());
}

void MPI_Graph_neighbors(MPI_Comm comm, int rank, int maxneighbors, int* neighbors) {
    give_values(neighbours_of(topology_of(comm, MPI_GRAPH), rank), ARRAY(neighbors, maxneighbors));
}

void MPI_Dist_graph_create_adjacent(MPI_Comm comm, int indegree, const int* sources,
                                    const int* sourceweights, int outdegree,
                                    const int* destinations, const int* destweights, MPI_Info info,
                                    int /*reorder*/, MPI_Comm* comm_dist_graph) {
    Communicator& parent = intracommunicator_of(comm);
    MPI_Comm& out = REQUIRED(comm_dist_graph) = MPI_COMM_NULL;
    check_info(info);
    Topology graph{.kind = MPI_DIST_GRAPH,
                   .sources = checked_ranks(ARRAY(sources, indegree), parent.size()),
                   .destinations = checked_ranks(ARRAY(destinations, outdegree), parent.size()),
                   .source_weights = checked_weights(sourceweights, indegree),
                   .destination_weights = checked_weights(destweights, outdegree),
                   .is_weighted = sourceweights != MPI_UNWEIGHTED};
    out = split_with_topology(parent, 0, [&](int) { return graph; });
}

void MPI_Dist_graph_create(MPI_Comm comm, int n, const int* sources, const int* degrees,
                           const int* destinations, const int* weights, MPI_Info info,
                           int /*reorder*/, MPI_Comm* comm_dist_graph) {
    Communicator& parent = intracommunicator_of(comm);
    MPI_Comm& out = REQUIRED(comm_dist_graph) = MPI_COMM_NULL;
    check_info(info);
    std::vector<int> from;
    for (size_t index = 0; int source : checked_ranks(ARRAY(sources, n), parent.size())) {
        from.insert(from.end(), ARRAY(destinations, ARRAY(degrees, n)[index++]).size(), source);
    }
    const std::vector<int> to = checked_ranks(ARRAY(destinations, std::ssize(from)), parent.size());
    const std::vector<int> weight = checked_weights(weights, static_cast<int>(from.size()));
    std::vector<std::vector<EdgeEnd>> lists(parent.size());
    for (size_t edge = 0; edge < from.size(); edge++) {
        lists[from[edge]].push_back({1, to[edge], weight[edge]});
        lists[to[edge]].push_back({0, from[edge], weight[edge]});
    }
    Topology graph{.kind = MPI_DIST_GRAPH, .is_weighted = weights != MPI_UNWEIGHTED};
    for (const EdgeEnd& end : deliver(parent, lists)) {
        (end.is_source != 0 ? graph.destinations : graph.sources).push_back(end.other);
        (end.is_source != 0 ? graph.destination_weights : graph.source_weights)
            .push_back(end.weight);
    }
    out = split_with_topology(parent, 0, [&](int) { return graph; });
}

void MPI_Dist_graph_neighbors_count(MPI_Comm comm, int* indegree, int* outdegree, int* weighted) {
    const Topology& graph = topology_of(comm, MPI_DIST_GRAPH);
    REQUIRED(indegree) = static_cast<int>(graph.sources.size());
    REQUIRED(outdegree) = static_cast<int>(graph.destinations.size());
    REQUIRED(weighted) = graph.is_weighted;
}

void MPI_Dist_graph_neighbors(MPI_Comm comm, int maxindegree, int* sources, int* sourceweights,
                              int maxoutdegree, int* destinations, int* destweights) {
    const Topology& graph = topology_of(comm, MPI_DIST_GRAPH);
    auto is_array = [&](const int* weights) {
        return graph.is_weighted && weights != MPI_UNWEIGHTED && weights != MPI_WEIGHTS_EMPTY;
    };
    give_values(graph.sources, ARRAY(sources, maxindegree));
    give_values(graph.destinations, ARRAY(destinations, maxoutdegree));
    give_values(graph.source_weights,
                ARRAY(sourceweights, is_array(sourceweights) ? maxindegree : 0));
    give_values(graph.destination_weights,
                ARRAY(destweights, is_array(destweights) ? maxoutdegree : 0));
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/topo_graph.inc"
