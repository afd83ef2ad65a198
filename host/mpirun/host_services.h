// All that the Coordinator needs of the machine that it runs on. LinuxHost is the real one, and the
// simulator has a fake.
#pragma once

#include "host/mpirun/diagnose/backtrace.h"
#include "host/mpirun/launch/exec_plan.h"

namespace barempi::host {

class HostServices {
  public:
    HostServices() = default;
    HostServices(const HostServices&) = delete;
    HostServices& operator=(const HostServices&) = delete;
    virtual ~HostServices() = default;

    /// Prepares for the output of the plan's newest world, which is about to start.
    virtual void begin_world(const ExecPlan& plan) = 0;
    virtual void show_output(const wire::Output& output) = 0;
    /// Closes the files of a process that has ended, and stops waiting for the end of its last
    /// line.
    virtual void end_process(uint32_t process) = 0;
    /// Whether much output is waiting for its reader. Until that has gone, ranks get no more credit
    /// for output.
    virtual bool is_backed_up() = 0;
    /// Shows a line of mpirun's own.
    virtual void notice(const std::string& line) = 0;
    /// Shows how many bytes have been sent, of all the uploads that nodes have asked for so far.
    virtual void show_progress(uint64_t sent, uint64_t total) = 0;

    /// Begins a rank's file operation. The answer goes to `Coordinator::reply`, later.
    virtual void serve_files(const wire::HostCall& call, const std::string& directory,
                             uint16_t elf_machine) = 0;
    /// Begins to compress a cached file. It goes to `Coordinator::send_file`, later.
    virtual void fetch_file(size_t node, int32_t number) = 0;
    /// Finds the file of a program that is to be spawned, or throws a Problem.
    virtual void find_program(AppContext& app) = 0;

    /// Returns a thread's calls, or none if the program's file is missing or has changed.
    virtual Backtrace unwind(const Origin& origin, const formats::ThreadView& thread) = 0;

    virtual Nanoseconds wall_time() = 0;
    /// Whether the mpirun that holds a node ran on this host, and has died.
    virtual bool is_dead(const wire::Owner& owner) = 0;
};

} // namespace barempi::host
