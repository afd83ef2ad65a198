#include "server/mpiproxy/sampler.h"

namespace barempi::proxy {
namespace {

constexpr Nanoseconds shortest_interval = 10 * millisecond;
/// An interval is at least so many times what a round takes.
constexpr unsigned interval_over_cost = 100;

} // namespace

void Sampler::start(Nanoseconds now) {
    if (due_ == never) {
        round_began_ = now;
        due_ = now + shortest_interval;
    }
}

Nanoseconds Sampler::sample_next(Nanoseconds now) {
    if (!next_rank_) {
        weight_ = now - std::exchange(round_began_, now);
    }
    const auto next = ranks_.by_number().lower_bound(next_rank_.value_or(0));
    if (next != ranks_.by_number().end()) {
        next_rank_ = next->first + 1;
        sample(*next->second);
        return now;
    }
    next_rank_.reset();
    // A round also takes long if a virtual core has not been running, so the quickest one counts.
    std::shift_right(costs_.begin(), costs_.end(), 1);
    costs_[0] = now - round_began_;
    const Nanoseconds interval =
        std::clamp(interval_over_cost * std::ranges::min(costs_), shortest_interval, second);
    // The last digits of the cost vary the interval, so that it keeps in step with no loop.
    return due_ = now + interval + interval * (costs_[0] % 101) / 200;
}

/// A further thread whose registers have not changed is asleep, and is left out. Otherwise an idle
/// pool of threads would be the costliest part of a program.
void Sampler::sample(const Rank& rank) {
    constexpr size_t full_batch = 4096; // In words.
    if (rank.has_ended() || session_.link().backlog() > mib) {
        return;
    }
    std::vector<sys::Registers> seen;
    for (formats::ThreadView& thread : rank.threads()) {
        const bool is_asleep =
            !seen.empty() && std::ranges::any_of(last_seen_[rank.number()], [&](const auto& last) {
                return std::ranges::equal(bytes_of(last), bytes_of(thread.registers));
            });
        seen.push_back(thread.registers);
        if (!is_asleep) {
            batch_words_ += 2 * thread.stack.size() + thread.registers.numbered.size();
            batch_.samples.push_back({rank.number(), weight_, std::move(thread)});
        }
        if (batch_words_ >= full_batch) {
            flush();
        }
    }
    last_seen_[rank.number()] = std::move(seen);
}

void Sampler::flush() {
    if (std::exchange(batch_words_, 0) > 0) {
        tell(session_, std::exchange(batch_, {}));
    }
}

} // namespace barempi::proxy
