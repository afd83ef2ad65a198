// The job's processes: where each runs, and the Exec requests that start them. A job begins with
// one world, and its ranks may spawn more.
#pragma once

#include "host/mpirun/launch/job_spec.h"

namespace barempi::host {

/// How a process was started. Its spawned children inherit the directory and the environment.
/// `program` is the host's file with its symbols, and is empty for a program of a node's image.
struct Origin {
    std::string directory;
    Words environment;
    bool inherits_environment;
    std::string program;
    std::filesystem::file_time_type modified;
};

class ExecPlan {
  public:
    /// `facts` has an entry for each node. Throws a Problem if a node cannot run its program.
    ExecPlan(const JobSpec& job, const std::vector<wire::Welcome>& facts);

    /// Plans a world for `parent` on the nodes that are `usable`. Throws a Problem, having changed
    /// nothing.
    void add_world(std::vector<AppContext> apps, uint32_t parent, uint32_t tag,
                   const std::vector<bool>& usable);
    /// Counts the processes of the newest world as ended, since they will never start.
    void abandon_world();
    void note_ending(uint32_t process, formats::Phase phase = {});

    wire::JobIdentity identity() const { return common_.job(); }
    const std::string& processor_name(uint16_t node) const { return processor_names_[node]; }
    unsigned running() const { return running_; }
    bool all_have_ended() const { return running_ == 0; }

    // These four describe the newest world.
    const std::vector<AppContext>& apps() const { return apps_; }
    formats::ProcessId first_process() const { return common_.world.first; }
    bool has_ranks_on(uint16_t node) const { return !programs_[node].empty(); }
    wire::Exec exec_for(uint16_t node) const;

    /// Returns what a node must be sent before its first Exec.
    std::vector<wire::Environment> environment_for(uint16_t node) const;

    /// The lines of --display-map and of --report-bindings.
    Words describe_map() const;
    Words describe_bindings(uint16_t node, const wire::Ready& ready) const;

    struct Process {
        uint16_t node;
        uint32_t rank;
        formats::ProcessId parent;
        std::shared_ptr<const Origin> origin;
        bool has_ended = false;
        formats::Phase last_phase{};
    };

    const std::vector<Process>& processes() const { return processes_; }
    /// Returns "rank 2", or for a spawned process "rank 2 (process 6, spawned by process 0)".
    std::string name_of(uint32_t process) const;
    /// Names a list in ascending order, as in "ranks 0-3, 7", or "processes 0-3, 7" if some were
    /// spawned.
    std::string name_of(const std::vector<uint32_t>& processes) const;

  private:
    void adopt(std::vector<AppContext> apps, const std::vector<wire::RankRun>& runs,
               wire::World world);
    void check_debugged(uint32_t rank) const;
    unsigned slots_of(size_t node) const;
    uint16_t emptiest_node(const AppContext& app, const std::vector<unsigned>& load,
                           const std::vector<bool>& usable) const;

    const JobSpec& job_;
    const std::vector<wire::Welcome>& facts_;
    Words processor_names_;
    wire::Exec common_;
    std::vector<AppContext> apps_;
    std::vector<std::vector<wire::Program>> programs_; // By node, then by app.
    std::vector<Process> processes_;
    std::vector<unsigned> load_; // Running processes, by node.
    unsigned running_ = 0;
};

} // namespace barempi::host
