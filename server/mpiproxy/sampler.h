// Samples the stacks of a job's ranks for --profile and --flame, from outside and by the clock. So
// a program needs no rebuild and gets no signal, and time that it waits counts too.
#pragma once

#include "server/mpiproxy/local_ranks.h"

namespace barempi::proxy {

class Sampler {
  public:
    Sampler(wire::Session& session, LocalRanks& ranks) : session_(session), ranks_(ranks) {}

    void start(Nanoseconds now);
    /// Samples one rank if that is due. Returns when to call again.
    Nanoseconds step(Nanoseconds now) { return now < due_ ? due_ : sample_next(now); }
    /// Sends mpirun the samples so far.
    void flush();

  private:
    Nanoseconds sample_next(Nanoseconds now);
    void sample(const Rank& rank);

    wire::Session& session_;
    LocalRanks& ranks_;
    Nanoseconds due_ = never;
    Nanoseconds round_began_ = 0;
    Nanoseconds weight_ = 0;
    std::array<Nanoseconds, 8> costs_{};                        // Of the last rounds.
    std::optional<uint32_t> next_rank_;                         // Nothing between rounds.
    std::map<uint32_t, std::vector<sys::Registers>> last_seen_; // By rank.
    wire::Samples batch_;
    size_t batch_words_ = 0;
};

} // namespace barempi::proxy
