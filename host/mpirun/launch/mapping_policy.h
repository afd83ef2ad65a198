// How ranks are dealt to nodes and numbered, as --map-by and --rank-by say it.
#pragma once

#include <optional>
#include <string>

namespace barempi::host {

/// By slot, a node is filled before the next gets a rank. By node, each gets one in turn.
enum class RankOrder { by_slot, by_node };

struct MappingPolicy {
    RankOrder mapping = RankOrder::by_slot;
    /// How each app's ranks are numbered once they have their nodes, if not as they were dealt.
    std::optional<RankOrder> ranking;
    std::optional<unsigned> ranks_per_node;
    /// Ranks beyond `ranks_per_node` on every node are refused, and start no second round.
    bool has_one_round = false;
    bool may_oversubscribe = true;
    unsigned cores_per_rank = 0; ///< 0 for an even share.

    // These take the value of their flag, and throw a Problem.
    void set_map_by(const std::string& text);
    void set_rank_by(const std::string& text);
    void set_ranks_per_node(const std::string& text, bool is_limit);
    void set_cores_per_rank(const std::string& text);
};

} // namespace barempi::host
