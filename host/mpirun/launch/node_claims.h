// Gets a job its share of standing nodes, which other jobs want too. It claims them all, starts as
// soon as those that are granted have room, and gives back any that an older job recalls until
// then. server/mpiproxy/claim_queue.h is the other side. There is no I/O here.
#pragma once

#include "host/mpirun/launch/job_spec.h"

#include <set>

namespace barempi::host {

class NodeClaims {
  public:
    struct Hooks {
        std::function<void(size_t node, const wire::Claim&)> tell;
        std::function<bool(const wire::Owner&)> is_dead;
        std::function<void(const std::string&)> notice;
    };

    /// Sends the claims. `since` is the time of day.
    NodeClaims(JobSpec& job, const std::vector<wire::Welcome>& facts, Hooks hooks,
               Nanoseconds since);

    void take(size_t node, const wire::Grant& grant);
    /// Returns whether the job can start. The nodes that it must leave alone are then marked as
    /// busy. Throws a Problem if there are too few, and the job is not to wait.
    bool advance(Nanoseconds now);
    /// Leaves the queue of a node that the job will not start on.
    void withdraw(size_t node);

  private:
    using State = wire::Grant::State;

    struct Entry {
        uint32_t serial = 0;
        std::optional<wire::Grant> grant{}; ///< The answer to the last claim.
    };

    bool is_shared(size_t node) const { return !job_.force && !job_.nodes[node].is_private; }
    void send_claim(size_t node, uint64_t replaces = 0);
    void replace_the_dead();
    bool has_room_without(std::initializer_list<State> states);
    void wait_or_refuse();

    JobSpec& job_;
    const std::vector<wire::Welcome>& facts_;
    Hooks hooks_;
    wire::Claim claim_;
    std::vector<Entry> entries_;
    bool has_news_ = true;
    Nanoseconds next_check_ = 0;
    std::set<uint64_t> announced_; // The jobs that it has said that it waits for.
};

} // namespace barempi::host
