// A job's surroundings on a real host: mpirun's standard streams, its files, clock and processes.
#pragma once

#include "host/mpirun/coordinator.h"
#include "host/mpirun/files/file_service.h"
#include "host/mpirun/line_merger.h"
#include "host/mpirun/output_writer.h"
#include "host/mpirun/unwinder.h"

namespace barempi::host {

class Terminal final : public Surroundings {
  public:
    Terminal(bool tag_output, const Words& shares);

    void show_output(const wire::Output& output) override;
    void end_process(uint32_t process) override;
    bool is_backed_up() override;
    void notice(const std::string& line) override;
    void show_progress(uint64_t sent, uint64_t total) override;
    void serve_files(const wire::HostCall& call, const std::string& directory) override;
    void find_program(Part& part) override;
    Backtrace unwind(const Origin& origin, const core::ThreadView& thread) override;
    Nanoseconds wall_time() override;
    bool is_dead(const wire::Owner& owner) override;

    /// Returns when to call again.
    Nanoseconds step(Nanoseconds now);
    /// Lets out all that is waiting for another rank's line to end.
    void flush();
    OutputWriter& writer() { return writer_; }
    FileService& files() { return files_; }

    /// This process, as others are told who holds a node.
    static wire::Owner owner();

  private:
    LineMerger& merger_for(bool is_error) { return is_error ? mergers_.back() : mergers_.front(); }

    OutputWriter writer_;
    FileService files_;
    std::map<std::string, Unwinder> unwinders_; // By program.
    std::vector<LineMerger> mergers_;           // One, if both streams go to the same place.
    Nanoseconds next_progress_ = never;
    bool shows_progress_ = false;
};

} // namespace barempi::host
