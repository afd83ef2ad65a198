#include "server/mpiproxy/crew.h"

namespace barempi::proxy {

Crew::Crew(Node& node, const JobPlan& plan)
    : node_(node), plan_(plan),
      board_(node.cache.allocate(sizeof(channel::Board), sys::Placement::anywhere, "the job")) {}

/// All stop before any goes, or the others would fault on its rings.
Crew::~Crew() {
    for (const Rank& rank : ranks_) {
        if (!rank.has_ended()) {
            node_.core.stop(rank.slot());
        }
    }
}

Rank& Crew::add(const RankPlan& plan) {
    if (ranks_.size() == channel::max_slots) {
        throw JobFailure(Reason::other, "a node runs at most 128 ranks");
    }
    Rank& added = ranks_.emplace_back(node_, board_, ranks_.size(), plan_, plan);
    by_number_[plan.rank] = &added;
    for (Rank& rank : ranks_) {
        rank.introduce(added);
        added.introduce(rank);
    }
    return added;
}

Rank* Crew::find(uint32_t number) {
    auto found = by_number_.find(number);
    return found == by_number_.end() ? nullptr : found->second;
}

void Crew::collect() {
    bell().take_pending([&](unsigned slot) {
        if (slot < ranks_.size()) {
            wanting_.set(slot);
        }
    });
    while (auto ended = node_.core.next_ending()) {
        ranks_.at(ended->slot).set_ending(ended->ending);
        wanting_.set(ended->slot);
    }
}

} // namespace barempi::proxy
