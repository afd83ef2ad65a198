// The time between SIGTERM or Ctrl-C and the job's end, in which the ranks that catch the signal
// can write a checkpoint. The others run on, since that may take all of them.
#pragma once

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

namespace barempi::host {

class Grace {
  public:
    /// These nodes have been sent the signal.
    explicit Grace(const std::vector<size_t>& nodes) : unanswered_(nodes.begin(), nodes.end()) {}

    /// Returns whether these are the first ranks that have caught it.
    bool take_answer(size_t node, const std::vector<uint32_t>& ranks) {
        unanswered_.erase(node);
        running_.insert(ranks.begin(), ranks.end());
        return !ranks.empty() && !std::exchange(is_caught_, true);
    }

    void note_ending(uint32_t rank) { running_.erase(rank); }
    bool is_over() const { return unanswered_.empty() && running_.empty(); }
    const std::set<uint32_t>& running() const { return running_; }

  private:
    std::set<size_t> unanswered_;
    std::set<uint32_t> running_;
    bool is_caught_ = false;
};

} // namespace barempi::host
