// The jobs that want this node. While it is idle, it is granted to one of them at a time.
//
// This is the voter of Maekawa's algorithm. All nodes order claims alike, and recall a grant when
// an older claim comes. So the oldest job gets all its nodes in the end, and no two hold half each.
#pragma once

#include "libwire/messages.h"
#include "libwire/session.h"

namespace barempi::proxy {

class ClaimQueue {
  public:
    static constexpr size_t most_claims = 64;

    /// Throws JobFailure if the queue is full.
    void take(wire::Session& session, wire::Claim claim);
    void remove(const wire::Session& session);
    bool is_empty() const { return entries_.empty(); }
    bool has(const wire::Session& session) const;

    /// Tells each claimant what has changed for it. `running` is the node's job, if it has one.
    void update(const wire::Owner* running, Nanoseconds now);

  private:
    struct Entry {
        wire::Session* session;
        wire::Claim claim;
        bool is_granted = false;
        std::optional<wire::Grant> told{};
    };

    static void report(Entry& entry, wire::Grant::State state, const wire::Owner& holder);

    std::vector<Entry> entries_; // The oldest first.
};

} // namespace barempi::proxy
