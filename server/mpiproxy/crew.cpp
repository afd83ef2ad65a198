#include "server/mpiproxy/crew.h"

namespace barempi::proxy {

Crew::Crew(Node& node, const JobPlan& plan)
    : node_(node), plan_(plan),
      board_(node.cache.allocate(sizeof(channel::Board), sys::Placement::anywhere, "the job")) {}

/// All stop before any goes, or the others would fault on its rings.
Crew::~Crew() {
    for (const auto& [number, rank] : by_number_) {
        if (!rank->has_ended()) {
            node_.core.stop(rank->slot());
        }
    }
}

uint64_t Crew::footprint(const Image& image) const {
    return sizeof(channel::Block) + node_.core.footprint(image->bytes(), plan_.stack_size);
}

Rank& Crew::add(const RankPlan& plan) {
    const size_t slot = std::find(ranks_.begin(), ranks_.end(), nullptr) - ranks_.begin();
    if (slot == channel::max_slots) {
        throw JobFailure(Reason::other, "a node runs at most 128 ranks");
    }
    ranks_.resize(std::max(ranks_.size(), slot + 1));
    Rank& added =
        *(ranks_[slot] = std::make_unique<Rank>(node_, board_, segments_, slot, plan_, plan));
    by_number_[added.number()] = &added;
    for (const auto& [number, rank] : by_number_) {
        if (!departing_[rank->slot()]) {
            rank->introduce(added);
            added.introduce(*rank);
        }
    }
    return added;
}

void Crew::remove(Rank& rank) {
    const unsigned slot = rank.slot();
    by_number_.erase(rank.number());
    for (const auto& [number, other] : by_number_) {
        other->forget(slot);
    }
    ranks_[slot].reset();
    wanting_.reset(slot);
    departing_.reset(slot);
    auto& board = board_.as<channel::Board>();
    std::construct_at(&board.mpi[slot]);
    board.joined[slot].store(0, std::memory_order_relaxed); // Its next rank has yet to start.
}

void Crew::send_off(Rank& rank) {
    if (departing_[rank.slot()]) {
        return;
    }
    departing_.set(rank.slot());
    for (const auto& [number, other] : by_number_) {
        other->announce_departure(rank.slot());
        other->flush();
    }
}

void Crew::remove_departed() {
    for (unsigned slot = 0; slot < ranks_.size(); slot++) {
        if (departing_[slot] && std::ranges::none_of(by_number_, [&](const auto& other) {
                return !other.second->has_ended() && other.second->knows(slot);
            })) {
            remove(*ranks_[slot]);
        }
    }
}

Rank* Crew::find(uint32_t number) {
    auto found = by_number_.find(number);
    return found == by_number_.end() ? nullptr : found->second;
}

channel::Cores Crew::emptiest_cores(uint32_t count) const {
    std::vector<unsigned> load(node_.core.resources().cores);
    for (const auto& [number, rank] : by_number_) {
        load[rank->loaded().core] += rank->has_ended() ? 0 : 1;
    }
    count = std::clamp<uint32_t>(count, 1, load.size());
    uint32_t best = load.size() - 1;
    for (uint32_t last = best; last >= 2 * count - 1;) {
        last -= count;
        best = load[last] < load[best] ? last : best;
    }
    return {best + 1 - count, count};
}

bool Crew::serve_segments() {
    if (const auto answer = segments_.step()) {
        if (Rank* rank = find(answer->process)) {
            visits_++;
            rank->give_reply(answer->caller, bytes_of(answer->address));
        }
    }
    return !segments_.is_idle();
}

size_t Crew::undelivered() const {
    size_t total = 0;
    for (const auto& [number, rank] : by_number_) {
        total += rank->undelivered();
    }
    return total;
}

/// Room on a link or for output may be scarce, so the rank that has waited longest goes first.
std::span<Rank* const> Crew::line_up() {
    size_t count = 0;
    for (size_t slot = 0; wanting_.any() && slot < ranks_.size(); slot++) {
        if (wanting_[slot] && ranks_[slot]) {
            line_[count++] = ranks_[slot].get();
        }
    }
    const std::span line = std::span(line_).first(count);
    std::ranges::sort(line, {}, [&](const Rank* rank) { return last_turns_[rank->slot()]; });
    return line;
}

void Crew::collect() {
    bell().take_pending([&](unsigned slot) {
        if (slot < ranks_.size() && ranks_[slot]) {
            wanting_.set(slot);
        }
    });
    while (auto ended = node_.core.next_ending()) {
        ranks_.at(ended->slot)->set_ending(ended->ending);
        wanting_.set(ended->slot);
    }
}

} // namespace barempi::proxy
