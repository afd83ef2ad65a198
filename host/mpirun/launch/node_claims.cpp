#include "host/mpirun/launch/node_claims.h"

#include "host/mpirun/launch/mapping.h"

#include <map>

namespace barempi::host {

NodeClaims::NodeClaims(JobSpec& job, const std::vector<wire::Welcome>& facts, Hooks hooks,
                       Nanoseconds since)
    : job_(job), facts_(facts), hooks_(std::move(hooks)), claim_{job.owner, since},
      entries_(job.nodes.size()) {
    claim_.owner.job_id = wire::random_value<uint64_t>() | 1;
    for (size_t node = 0; node < entries_.size(); node++) {
        if (is_shared(node)) {
            send_claim(node);
        } else {
            entries_[node].grant = wire::Grant{.state = State::granted};
        }
    }
}

void NodeClaims::send_claim(size_t node, uint64_t replaces) {
    wire::Claim claim = claim_;
    claim.serial = ++entries_[node].serial;
    claim.replaces = replaces;
    entries_[node].grant.reset();
    hooks_.tell(node, claim);
}

void NodeClaims::withdraw(size_t node) {
    if (is_shared(node)) {
        hooks_.tell(node, {});
    }
}

void NodeClaims::take(size_t node, const wire::Grant& grant) {
    if (is_shared(node) && grant.serial == entries_[node].serial) {
        entries_[node].grant = grant;
        has_news_ = true;
    }
}

bool NodeClaims::advance(Nanoseconds now) {
    if (!std::exchange(has_news_, false) && now < next_check_) {
        return false;
    }
    next_check_ = now + second;
    replace_the_dead();
    if (std::ranges::any_of(entries_, [](const Entry& entry) { return !entry.grant; })) {
        return false;
    }
    if (has_room_without({State::pending, State::busy, State::reserved})) {
        return true;
    }
    if (!has_room_without({State::busy, State::reserved})) {
        wait_or_refuse();
    }
    for (size_t node = 0; node < entries_.size(); node++) {
        if (entries_[node].grant && entries_[node].grant->state == State::recalled) {
            send_claim(node);
        }
    }
    return false;
}

void NodeClaims::replace_the_dead() {
    std::map<uint64_t, bool> is_dead{{0, false}};
    for (size_t node = 0; node < entries_.size(); node++) {
        const wire::Owner holder = entries_[node].grant.value_or(wire::Grant{}).holder;
        if (!is_dead.contains(holder.job_id)) {
            is_dead[holder.job_id] = hooks_.is_dead(holder);
        }
        if (is_dead[holder.job_id]) {
            send_claim(node, holder.job_id);
        }
    }
}

bool NodeClaims::has_room_without(std::initializer_list<State> states) {
    for (size_t node = 0; node < entries_.size(); node++) {
        job_.nodes[node].is_busy = std::ranges::count(states, entries_[node].grant->state) > 0;
    }
    return !map_ranks(job_, facts_).empty();
}

/// Call it while the nodes that are in the way are marked as busy.
void NodeClaims::wait_or_refuse() {
    size_t blocked = entries_.size();
    for (size_t node = 0; node < entries_.size(); node++) {
        // A job that runs says more than one that only waits too.
        if (job_.nodes[node].is_busy &&
            (blocked == entries_.size() ||
             entries_[node].grant->state < entries_[blocked].grant->state)) {
            blocked = node;
        }
    }
    const wire::Grant grant = *entries_.at(blocked).grant;
    const std::string obstacle =
        fmt::format("{} is {} job of {}", job_.nodes[blocked].target.name,
                    grant.state == State::busy ? "busy with a" : "kept for a waiting",
                    grant.holder.description);
    if (!job_.waits) {
        throw Problem(status::failed,
                      "{}; queue behind it with --wait, or take the node with --force", obstacle);
    }
    if (announced_.insert(grant.holder.job_id).second && !job_.is_quiet) {
        hooks_.notice("waiting, since " + obstacle);
    }
    if (!std::exchange(claim_.is_waiting, true)) {
        for (size_t node = 0; node < entries_.size(); node++) {
            if (is_shared(node)) {
                send_claim(node);
            }
        }
    }
}

} // namespace barempi::host
