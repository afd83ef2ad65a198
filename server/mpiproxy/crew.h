// The ranks that one job has on this node, and which of them need looking at.
#pragma once

#include "server/mpiproxy/rank.h"

#include <bitset>

namespace barempi::proxy {

class Crew {
  public:
    /// Throws JobFailure, as does `add`.
    Crew(Node& node, const JobPlan& plan);
    Crew(const Crew&) = delete;
    Crew& operator=(const Crew&) = delete;
    ~Crew();

    /// The least memory that a rank of this program takes.
    uint64_t footprint(const Image& image) const;
    /// The rank is still to be populated.
    Rank& add(const RankPlan& plan);
    /// For a rank that no other has been in touch with.
    void remove(Rank& rank);
    /// Frees the slot and the memory of a rank that has ended, once its neighbours have let go.
    void send_off(Rank& rank);

    Rank* find(uint32_t number);
    const std::map<uint32_t, Rank*>& by_number() const { return by_number_; }
    Rank* in_slot(uint64_t slot) const {
        return slot < ranks_.size() ? ranks_[slot].get() : nullptr;
    }
    /// No rank is waiting for `serve` or for `serve_segments`.
    bool is_idle() const { return wanting_.none() && !bell().has_pending() && segments_.is_idle(); }
    /// How many bytes wait for room in the ranks' rings.
    size_t undelivered() const;
    /// How often `serve` has seen to a rank.
    uint64_t visits() const { return visits_; }
    channel::Doorbell& bell() const { return board_.as<channel::Board>().proxy; }
    /// The `count` neighbouring cores that have the fewest ranks, and of those the highest.
    channel::Cores emptiest_cores(uint32_t count) const;

    void attend_to(const Rank& rank) { wanting_.set(rank.slot()); }

    /// Calls `serve(rank)` for each rank that has rung or ended. It returns whether it is done with
    /// the rank; if not, the rank comes up again next time.
    template <typename Serve> void serve(Serve serve) {
        collect();
        for (Rank* rank : line_up()) {
            visits_++;
            rank->flush();
            rank->was_held_up = false;
            wanting_.reset(rank->slot());
            if (!serve(*rank)) {
                attend_to(*rank);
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
    core::SharedMemory board_;
    Segments segments_{node_};
    std::vector<std::unique_ptr<Rank>> ranks_; // By slot.
    std::map<uint32_t, Rank*> by_number_;
    std::bitset<channel::max_slots> wanting_;
    std::bitset<channel::max_slots> departing_;
    std::array<uint64_t, channel::max_slots> last_turns_{}; // In visits.
    std::array<Rank*, channel::max_slots> line_{};
    uint64_t visits_ = 0;
};

} // namespace barempi::proxy
