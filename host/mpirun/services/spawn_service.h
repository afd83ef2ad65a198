// MPI_Comm_spawn. Spawns go one at a time: every node of the job learns of the new world and loads
// its part, and then all start or none does. This class decides, and its user tells the nodes.
#pragma once

#include "host/mpirun/launch/exec_plan.h"
#include "host/mpirun/services/name_service.h"

#include <functional>

namespace barempi::host {

class SpawnService {
  public:
    /// Finds the file of a program, or throws a Problem.
    using FindProgram = std::function<void(AppContext&)>;

    /// What the nodes and the parent must be told next.
    struct Step {
        enum class Kind {
            load,    ///< The plan has a new world for the nodes to load. No reply is due yet.
            start,   ///< All nodes have loaded the world, and can start it.
            abandon, ///< A node has refused the world, so the others must drop it.
            refuse,  ///< The spawn has failed before any node heard of it.
        };

        Kind kind;
        Requester parent{};
        formats::launcher::Outcome outcome{};
    };

    SpawnService(const JobSpec& job, NameService& names, FindProgram find_program)
        : job_(job), names_(names), find_program_(std::move(find_program)) {}

    void add(Requester parent, const formats::launcher::Spawn& request) {
        queue_.push_back({parent, request});
    }
    bool is_idle() const { return queue_.empty(); }

    /// Takes the oldest spawn one step further. Call it only while no node is loading. `usable`
    /// says of each node whether it may get new ranks.
    Step advance(ExecPlan& plan, const std::vector<bool>& usable);
    /// Makes the spawn that the nodes are loading fail, because one of them cannot do its part.
    void fail_current(const std::string& why);

  private:
    struct PendingSpawn {
        Requester parent;
        formats::launcher::Spawn request;
        formats::launcher::Outcome outcome{};
        bool is_loading = false;
    };

    void plan_world(PendingSpawn& spawn, ExecPlan& plan, const std::vector<bool>& usable);
    AppContext app_for(const formats::launcher::Command& command,
                       const ExecPlan::Process& parent) const;

    const JobSpec& job_;
    NameService& names_;
    FindProgram find_program_;
    std::deque<PendingSpawn> queue_;
};

} // namespace barempi::host
