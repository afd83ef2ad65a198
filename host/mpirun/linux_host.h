// The HostServices of a real mpirun: its terminal, and Linux's files, clock and processes.
#pragma once

#include "host/mpirun/diagnose/unwinder.h"
#include "host/mpirun/host_services.h"
#include "host/mpirun/services/file_service.h"
#include "host/mpirun/terminal/terminal.h"

namespace barempi::host {

class LinuxHost final : public HostServices {
  public:
    /// `shares` are the folders that ranks may change.
    LinuxHost(Terminal& terminal, const Words& shares, const Software& software)
        : terminal_(terminal), software_(software), files_(shares, software) {}

    void begin_world(const ExecPlan& plan) override;
    void show_output(const wire::Output& output) override;
    void end_process(uint32_t process) override;
    bool is_backed_up() override { return terminal_.is_backed_up(); }
    void notice(const std::string& line) override { terminal_.notice(line); }
    void show_progress(uint64_t sent, uint64_t total) override;
    void serve_files(const wire::HostCall& call, const std::string& directory,
                     uint16_t elf_machine) override;
    void fetch_file(size_t node, int32_t number) override { files_.fetch(node, number); }
    void find_program(AppContext& app) override;
    Backtrace unwind(const Origin& origin, const formats::ThreadView& thread) override;
    Nanoseconds wall_time() override;
    bool is_dead(const wire::Owner& owner) override;

    FileService& files() { return files_; }

    /// Describes this process, for other users who find a node busy with its job.
    static wire::Owner owner();

  private:
    Terminal& terminal_;
    Software software_;
    std::filesystem::file_time_type started_ = std::filesystem::file_time_type::clock::now();
    FileService files_;
    uint32_t worlds_ = 0;
    std::map<std::string, Unwinder> unwinders_; // By program.
};

} // namespace barempi::host
