// mpirun's standard output and error, which carry the ranks' output, mpirun's own notices and the
// progress of uploads; and the files that take the ranks' output too, or instead.
#pragma once

#include "host/mpirun/terminal/line_merger.h"
#include "host/mpirun/terminal/output_options.h"
#include "host/mpirun/terminal/output_writer.h"

#include <vector>

namespace barempi::host {

class Terminal {
  public:
    explicit Terminal(OutputOptions options);

    /// Makes the files of a process that is about to start.
    void begin_output(uint32_t process, OutputSource source);
    void show_output(uint32_t process, bool is_error, std::string_view text);
    /// Notes that a process has ended, so that others need not wait for it to finish its line.
    void end_output(uint32_t process);
    /// Whether so much output is waiting for its reader that ranks should pause.
    bool is_backed_up() const;
    /// Shows a line of mpirun's own, on standard error.
    void notice(const std::string& line);
    /// Shows a progress line, if standard error is a terminal. It goes away when `sent` is `total`.
    void show_progress(uint64_t sent, uint64_t total);

    /// Writes the output that has been held back for long enough, and returns when to call again.
    Nanoseconds step(Nanoseconds now);
    /// Writes all the output that is waiting for another rank's line to end.
    void flush();
    OutputWriter& writer() { return writer_; }

  private:
    struct Process {
        OutputSource source;
        std::array<std::vector<LineMerger*>, 2> destinations; // Of its output, and of its errors.
    };

    LineMerger::Tag line_tag();
    LineMerger& merger_for_file(const std::string& path);
    LineMerger& merger_for(bool is_error) { return is_error ? mergers_.back() : mergers_.front(); }

    OutputOptions options_;
    Nanoseconds started_ = posix::now();
    OutputWriter writer_;
    std::vector<LineMerger> mergers_; // There is only one if both streams go to the same place.
    std::map<std::string, LineMerger> files_;
    std::map<uint32_t, Process> processes_;
    Nanoseconds next_progress_ = never;
    bool shows_progress_ = false;
};

} // namespace barempi::host
