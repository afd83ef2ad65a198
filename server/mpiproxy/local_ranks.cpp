#include "server/mpiproxy/local_ranks.h"

#include <cassert>

namespace barempi::proxy {

LocalRanks::LocalRanks(Node& node, const JobPlan& plan)
    : node_(node), plan_(plan),
      doorbells_(node.cache.allocate(sizeof(channel::DoorbellPage), sys::Placement::anywhere,
                                     "the job")) {}

/// Every rank is stopped before any is destroyed, since a running one would fault on the rings of a
/// destroyed neighbour.
LocalRanks::~LocalRanks() {
    for (const auto& [number, rank] : by_number_) {
        if (!rank->has_ended()) {
            node_.core.stop(rank->slot());
        }
    }
}

uint64_t LocalRanks::footprint(const Image& image) const {
    return sizeof(channel::Block) +
           (plan_.overcommits ? 0 : node_.core.footprint(image->bytes(), plan_.stack_size));
}

Rank& LocalRanks::add(const RankPlan& plan) {
    const size_t slot = std::find(by_slot_.begin(), by_slot_.end(), nullptr) - by_slot_.begin();
    if (slot == channel::max_slots) {
        throw JobFailure(Reason::other, "a node runs at most 128 ranks");
    }
    by_slot_.resize(std::max(by_slot_.size(), slot + 1));
    Rank& added =
        *(by_slot_[slot] = std::make_unique<Rank>(node_, doorbells_, segments_, slot, plan_, plan));
    by_number_[added.number()] = &added;
    for (const auto& [number, rank] : by_number_) {
        if (!departing_[rank->slot()]) {
            rank->introduce(added);
            added.introduce(*rank);
        }
    }
    return added;
}

void LocalRanks::remove(Rank& rank) {
    const unsigned slot = rank.slot();
    assert(in_slot(slot) == &rank);
    by_number_.erase(rank.number());
    for (const auto& [number, other] : by_number_) {
        other->forget(slot);
    }
    by_slot_[slot].reset();
    pending_.reset(slot);
    departing_.reset(slot);
    auto& doorbells = doorbells_.as<channel::DoorbellPage>();
    std::construct_at(&doorbells.mpi[slot]);
    // Relaxed is enough, since the slot's next rank has yet to start.
    doorbells.joined[slot].store(0, std::memory_order_relaxed);
}

void LocalRanks::retire(Rank& rank) {
    assert(rank.has_ended()); // Its memory is about to be freed.
    if (departing_[rank.slot()]) {
        return;
    }
    departing_.set(rank.slot());
    for (const auto& [number, other] : by_number_) {
        other->announce_departure(rank.slot());
        other->flush();
    }
}

void LocalRanks::remove_departed() {
    for (unsigned slot = 0; slot < by_slot_.size(); slot++) {
        if (departing_[slot] && std::ranges::none_of(by_number_, [&](const auto& other) {
                return !other.second->has_ended() && other.second->knows(slot);
            })) {
            remove(*by_slot_[slot]);
        }
    }
}

Rank* LocalRanks::find(uint32_t number) {
    auto found = by_number_.find(number);
    return found == by_number_.end() ? nullptr : found->second;
}

channel::Cores LocalRanks::emptiest_cores(uint32_t count) const {
    std::vector<unsigned> load(node_.core.resources().cores);
    for (const auto& [number, rank] : by_number_) {
        load[rank->loaded().core] += rank->has_ended() ? 0 : 1;
    }
    count = std::clamp<uint32_t>(count, 1, load.size());
    // Of equal shares it takes the highest that has only whole cores.
    const uint32_t top = std::max(node_.core.resources().whole_cores, count) - 1;
    uint32_t best = top;
    for (uint32_t last = top; last >= 2 * count - 1;) {
        last -= count;
        best = load[last] < load[best] ? last : best;
    }
    for (uint32_t last = top + count; last < load.size(); last += count) {
        best = load[last] < load[best] ? last : best;
    }
    return {best + 1 - count, count};
}

bool LocalRanks::serve_segments() {
    if (const auto answer = segments_.step()) {
        if (Rank* rank = find(answer->process)) {
            visits_++;
            rank->give_reply(answer->caller, bytes_of(answer->address));
        }
    }
    return !segments_.is_idle();
}

void LocalRanks::reply(uint32_t process, uint32_t caller, Bytes data) {
    if (Rank* rank = find(process)) {
        rank->give_reply(caller, data);
    }
}

size_t LocalRanks::undelivered() const {
    size_t total = 0;
    for (const auto& [number, rank] : by_number_) {
        total += rank->undelivered();
    }
    return total;
}

/// Room on a link or for output may be scarce, so the rank that has waited longest goes first.
std::span<Rank* const> LocalRanks::line_up() {
    size_t count = 0;
    for (size_t slot = 0; pending_.any() && slot < by_slot_.size(); slot++) {
        if (pending_[slot] && by_slot_[slot]) {
            line_[count++] = by_slot_[slot].get();
        }
    }
    const std::span line = std::span(line_).first(count);
    std::ranges::sort(line, {}, [&](const Rank* rank) { return last_turns_[rank->slot()]; });
    return line;
}

void LocalRanks::collect() {
    bell().take_pending([&](unsigned slot) {
        if (slot < by_slot_.size() && by_slot_[slot]) {
            pending_.set(slot);
        }
    });
    while (auto ended = node_.core.next_ending()) {
        Rank& rank = *by_slot_.at(ended->slot);
        rank.spaces().end(ended->space, ended->ending);
        if (ended->ending.cause != sys::Cause::left) {
            rank.set_ending(ended->ending);
            pending_.set(ended->slot);
        }
    }
}

} // namespace barempi::proxy
