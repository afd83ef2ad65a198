#include "server/mpiproxy/claim_queue.h"

#include "server/mpiproxy/node.h"

namespace barempi::proxy {
namespace {

/// A claimant that is silent for so long is passed over. It keeps its place for when it is back.
constexpr Nanoseconds claim_patience = 5 * second;

} // namespace

void ClaimQueue::take(wire::Session& session, wire::Claim claim) {
    std::erase_if(entries_, [&](const Entry& entry) {
        return entry.session == &session || entry.claim.owner.job_id == claim.replaces;
    });
    if (claim.owner.job_id == 0) {
        return;
    }
    if (entries_.size() == most_claims) {
        throw JobFailure(Reason::other, "64 jobs wait for it already, the limit for a node");
    }
    auto age = [](const wire::Claim& each) { return std::pair{each.since, each.owner.job_id}; };
    const auto younger = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return age(entry.claim) > age(claim); });
    entries_.insert(younger, {&session, std::move(claim)});
}

void ClaimQueue::remove(const wire::Session& session) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.session == &session; });
}

bool ClaimQueue::has(const wire::Session& session) const {
    return std::ranges::count(entries_, &session, &Entry::session) > 0;
}

void ClaimQueue::update(const wire::Owner* running, Nanoseconds now) {
    using State = wire::Grant::State;
    auto is_eligible = [&](const Entry& entry) {
        return !running && entry.session->link().silence(now) <= claim_patience;
    };
    for (Entry& entry : entries_) {
        entry.is_granted &= is_eligible(entry);
    }
    const auto oldest = std::ranges::find_if(entries_, is_eligible);
    auto holder = std::ranges::find_if(entries_, &Entry::is_granted);
    holder = holder == entries_.end() ? oldest : holder;
    for (auto entry = entries_.begin(); entry != entries_.end(); entry++) {
        if (running) {
            report(*entry, State::busy, *running);
        } else if (holder == entries_.end()) {
            report(*entry, State::pending, {});
        } else if (entry == holder) {
            entry->is_granted = true;
            report(*entry, entry == oldest ? State::granted : State::recalled, {});
        } else {
            report(*entry,
                   holder < entry && holder->claim.is_waiting ? State::reserved : State::pending,
                   holder->claim.owner);
        }
    }
}

void ClaimQueue::report(Entry& entry, wire::Grant::State state, const wire::Owner& holder) {
    if (entry.told && entry.told->state == state && entry.told->holder.job_id == holder.job_id) {
        return;
    }
    try {
        wire::Grant grant{entry.claim.serial, state, holder};
        tell(*entry.session, grant);
        entry.told = std::move(grant);
    } catch (const std::bad_alloc&) { // The next update tries again.
    }
}

} // namespace barempi::proxy
