// Decides what happens to the ranks that halt: a core file, gdb, or their end.
#pragma once

#include "host/mpirun/coordinator.h"
#include "host/mpirun/debug/debug_options.h"
#include "host/mpirun/debug/gdb_process.h"
#include "host/mpirun/debug/gdb_stub.h"
#include "host/mpirun/launch/software.h"

namespace barempi::host {

class Debugger {
  public:
    /// Throws a Problem if gdb is missing, or the folder cannot be written.
    static void check(const DebugOptions& options, const JobSpec& job);

    Debugger(DebugOptions options, const Software& software, Coordinator& coordinator,
             HostServices& host, Probe::Ask ask);

    /// Deals with the Coordinator's news and with gdb's requests. It waits for nodes, through
    /// `ask`.
    void serve();
    /// What `serve` waits for, besides the Coordinator.
    std::array<int, 2> descriptors() const {
        return gdb_ ? gdb_->descriptors() : std::array{-1, -1};
    }
    bool has_news() const {
        return !coordinator_.news.halts.empty() || !coordinator_.news.endings.empty();
    }

    bool has_gdb() const { return gdb_.has_value(); }
    bool has_halted_rank() { return is_serving_ || (stub_ && stub_->halted()); }
    /// Whether the job must keep its nodes.
    bool needs_job() const { return stub_ || awaited_ || has_news(); }
    /// Takes from a verdict the lines that have been shown before gdb, and adds the core files.
    Verdict complete(Verdict verdict) const;

  private:
    void take_halts();
    void take_endings();
    void show_failure();
    void serve_gdb();
    void attach(HaltedRank rank);
    void part_with_gdb();
    void note_crash(const HaltedRank& rank);
    void note_ending(const sys::Ending& ending);
    void resume_waiting();
    void dump(const HaltedRank& rank);
    std::string program_of(const HaltedRank& rank) const;

    DebugOptions options_;
    const Software& software_;
    Coordinator& coordinator_;
    HostServices& host_;
    Probe::Ask ask_;
    std::optional<GdbProcess> gdb_;
    std::optional<GdbStub> stub_;
    bool has_attached_ = false;
    bool is_serving_ = false;
    std::optional<Nanoseconds> awaited_; // Until when a rank that was asked to may take to halt.
    std::optional<size_t> lines_shown_;
    std::optional<std::pair<uint32_t, int>> crash_; // The thread and the signal, in gdb's rank.
    std::vector<HaltedRank> waiting_;               // Others that have crashed after it.
    Words cores_;
};

} // namespace barempi::host
