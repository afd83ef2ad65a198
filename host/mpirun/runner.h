// mpirun's main loop: it connects a job's Coordinator to sockets, signals, standard streams,
// private nodes, the debugger and the profiler.
#pragma once

#include "host/mpirun/debugger.h"
#include "host/mpirun/linux_host.h"
#include "host/mpirun/options.h"
#include "host/mpirun/profile/profiler.h"

namespace barempi::host {

/// The verdict for a job whose output could not be written.
Verdict output_failure(const OutputWriter& writer);

class Runner {
  public:
    Runner(const Options& options, const Software& software, const posix::Descriptor& signals,
           Terminal& terminal, LinuxHost& host, StackProfile& stacks);

    Verdict run();

    bool was_signalled() const { return was_signalled_; }
    Nanoseconds timeout_at() const { return timeout_at_; }
    Recordings take_recordings() { return std::move(recordings_); }

  private:
    JobSpec complete(JobSpec job) const;
    Nanoseconds step();
    wire::DebugAnswer ask(wire::Debug request);
    void collect_recordings();
    void unwind_samples();
    void wait_and_take(Nanoseconds deadline, bool serves_gdb);
    void take_console(LocalNode& node, size_t index, Nanoseconds now);
    void take_signal(const wire::Signal& signal, Nanoseconds now);
    void end_on_signal(const wire::Signal& signal, Nanoseconds now);
    void take_file_news();
    void take_input();

    const posix::Descriptor& signals_;
    Terminal& terminal_;
    LinuxHost& host_;
    FileService& files_;
    StackProfile& stacks_;
    JobNodes nodes_;
    posix::UdpSocket socket_;
    Coordinator coordinator_;
    Debugger debugger_;
    bool is_profiled_;
    Recordings recordings_;
    Timeout timeout_;
    Nanoseconds timeout_at_;
    Nanoseconds last_step_ = posix::now();
    bool has_timed_out_ = false;
    bool was_signalled_ = false;
    int signals_seen_ = 0; // Those that end the job at once.
    std::map<int, Nanoseconds> last_signal_at_;
    uint32_t requests_ = 0;
    std::set<uint16_t> unresponsive_; // Nodes that have left a request of `ask` unanswered.
};

} // namespace barempi::host
