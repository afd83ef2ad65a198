#include "host/mpirun/launch/mapping_policy.h"

#include "host/common/problem.h"
#include "host/common/values.h"
#include "libwire/messages.h"

namespace barempi::host {
namespace {

/// Whichever part of a node ranks are dealt to, each rank lands on the same node as by slot.
RankOrder order_for(const std::string& object) {
    constexpr std::array<std::string_view, 11> parts{"slot",    "hwthread", "core",   "l1cache",
                                                     "l2cache", "l3cache",  "socket", "package",
                                                     "numa",    "board",    "machine"};
    if (object == "node") {
        return RankOrder::by_node;
    }
    if (std::ranges::count(parts, object) == 0) {
        throw Problem(status::usage,
                      "\"{}\" is not supported; give slot, core or node, or use --rankfile",
                      object);
    }
    return RankOrder::by_slot;
}

void take_modifier(const std::string& modifier, MappingPolicy& policy) {
    if (modifier.starts_with("pe=")) {
        policy.set_cores_per_rank(modifier.substr(3));
    } else if (modifier == "oversubscribe" || modifier == "nooversubscribe") {
        policy.may_oversubscribe = modifier == "oversubscribe";
    } else if (modifier != "hwtcpus") { // A node's cores are its hardware threads anyway.
        throw Problem(status::usage,
                      "the modifier \"{}\" is not supported; give PE=N, OVERSUBSCRIBE or "
                      "NOOVERSUBSCRIBE",
                      modifier);
    }
}

} // namespace

void MappingPolicy::set_map_by(const std::string& text) {
    const Words parts = split(lower_case(text), ':');
    size_t modifiers = 1;
    if (!parts.empty() && parts[0] == "ppr") {
        if (parts.size() < 3 || parts[2] != "node") {
            throw Problem(status::usage,
                          "ranks can be counted only for a whole node; give ppr:N:node");
        }
        set_ranks_per_node(parts[1], true);
        mapping = RankOrder::by_slot;
        modifiers = 3;
    } else if (!text.starts_with(':')) {
        mapping = order_for(parts.empty() ? "" : parts[0]);
    }
    for (const std::string& part : std::span(parts).subspan(modifiers)) {
        for (const std::string& modifier : split(part, ',')) {
            take_modifier(modifier, *this);
        }
    }
}

void MappingPolicy::set_rank_by(const std::string& text) {
    ranking = order_for(lower_case(text));
}

void MappingPolicy::set_ranks_per_node(const std::string& text, bool is_limit) {
    ranks_per_node = parse_number(text, 1, formats::most_ranks_per_node);
    has_one_round = is_limit;
}

void MappingPolicy::set_cores_per_rank(const std::string& text) {
    cores_per_rank = parse_number(text, 1, sys::max_cores);
}

} // namespace barempi::host
