// A rank whose threads have all halted, as mpirun sees it through the rank's mailbox.
#pragma once

#include "host/mpirun/diagnose/probe.h"
#include "libformats/debug.h"

namespace barempi::host {

struct HaltedThread : formats::debug::Thread {
    uint64_t address = 0;
    Vectors vector_registers{};
};

class HaltedRank {
  public:
    /// It has no threads if the node does not answer, or the rank has overwritten its mailbox.
    HaltedRank(Probe probe, uint64_t mailbox);

    const Probe& probe() const { return probe_; }
    /// The thread that has crashed, or null.
    const HaltedThread* culprit() const;
    std::string auxiliary_vector() const;
    /// The path of its program, if a script or another program has started that.
    std::optional<std::string> later_program() const;
    /// The pages that have content, in ascending order. Nothing if the rank does not tell.
    std::optional<std::vector<Range>> memory() const;
    /// It writes code too, and then only this rank's.
    bool write(uint64_t address, Bytes data) const;
    /// Lets the threads go on, with the changes that have been made to `threads`.
    void resume() const;

    std::vector<HaltedThread> threads; ///< In the order of their ids.

  private:
    std::optional<formats::debug::Mailbox> carry_out(const formats::debug::Order& order) const;

    Probe probe_;
    uint64_t address_;
    formats::debug::Mailbox mailbox_;
};

} // namespace barempi::host
