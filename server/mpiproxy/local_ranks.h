// The ranks that one job has on this node, and which of them have work for the proxy.
#pragma once

#include "server/mpiproxy/rank.h"

#include <bitset>

namespace barempi::proxy {

/// Who has made a host call: a process, and a thread of it.
using Caller = std::pair<uint32_t, uint32_t>;

class LocalRanks {
  public:
    /// Throws JobFailure, as does `add`.
    LocalRanks(Node& node, const JobPlan& plan);
    LocalRanks(const LocalRanks&) = delete;
    LocalRanks& operator=(const LocalRanks&) = delete;
    ~LocalRanks();

    /// The least memory that a rank of this program takes.
    uint64_t footprint(const Image& image) const;
    /// Loads a rank into a free slot. It can start only after `Rank::populate` has finished.
    Rank& add(const RankPlan& plan);
    /// Destroys a rank at once. No other rank may be reading its memory.
    void remove(Rank& rank);
    /// Frees the slot and the memory of a rank that has ended, once its neighbours have confirmed
    /// that they no longer read its rings.
    void retire(Rank& rank);

    Rank* find(uint32_t number);
    /// Answers a rank's request, unless the rank is gone.
    void reply(uint32_t process, uint32_t caller, Bytes data);
    const std::map<uint32_t, Rank*>& by_number() const { return by_number_; }
    Rank* in_slot(uint64_t slot) const {
        return slot < by_slot_.size() ? by_slot_[slot].get() : nullptr;
    }
    /// No rank is waiting for `serve` or for `serve_segments`.
    bool is_idle() const { return pending_.none() && !bell().has_pending() && segments_.is_idle(); }
    /// How many bytes wait for room in the ranks' rings.
    size_t undelivered() const;
    /// How often the proxy has served a rank. The deadlock check counts that as activity.
    uint64_t visits() const { return visits_; }
    channel::Doorbell& bell() const { return doorbells_.as<channel::DoorbellPage>().proxy; }
    /// Returns the `count` adjacent cores that have the fewest ranks. Of equal ones it picks the
    /// highest, since core 0 has the servers.
    channel::Cores emptiest_cores(uint32_t count) const;

    void mark_pending(const Rank& rank) { pending_.set(rank.slot()); }

    /// Calls `serve(rank)` for each rank that has rung the doorbell or ended. If that returns
    /// false, the rank has work left, and is served again next time.
    template <typename Serve> void serve(Serve serve) {
        collect();
        for (Rank* rank : line_up()) {
            visits_++;
            rank->flush();
            rank->was_held_up = false;
            pending_.reset(rank->slot());
            if (!serve(*rank)) {
                mark_pending(*rank);
            }
            last_turns_[rank->slot()] = rank->was_held_up ? last_turns_[rank->slot()] : visits_;
        }
        if (departing_.any()) {
            remove_departed();
        }
    }

    /// Does a slice of what the ranks have asked of segments. Returns whether more is to be done.
    bool serve_segments();

  private:
    void collect();
    std::span<Rank* const> line_up();
    void remove_departed();

    Node& node_;
    JobPlan plan_;
    core::SharedMemory doorbells_;
    Segments segments_{node_};
    std::vector<std::unique_ptr<Rank>> by_slot_; // An empty slot is null.
    std::map<uint32_t, Rank*> by_number_;
    std::bitset<channel::max_slots> pending_;
    std::bitset<channel::max_slots> departing_;
    // For each slot, the value of `visits_` when its rank last got its turn.
    std::array<uint64_t, channel::max_slots> last_turns_{};
    std::array<Rank*, channel::max_slots> line_{};
    uint64_t visits_ = 0;
};

} // namespace barempi::proxy
