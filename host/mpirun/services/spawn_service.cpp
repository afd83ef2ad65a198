#include "host/mpirun/services/spawn_service.h"

#include <cassert>

namespace barempi::host {

SpawnService::Step SpawnService::advance(ExecPlan& plan, const std::vector<bool>& usable) {
    assert(!queue_.empty());
    PendingSpawn& spawn = queue_.front();
    Step::Kind kind = Step::Kind::start;
    if (!spawn.is_loading) {
        try {
            plan_world(spawn, plan, usable);
            return {Step::Kind::load};
        } catch (const Problem& problem) {
            spawn.outcome = {true, problem.what()};
            kind = Step::Kind::refuse;
        }
    } else if (spawn.outcome.failed) {
        plan.abandon_world();
        kind = Step::Kind::abandon;
    }
    Step last{kind, spawn.parent, std::move(spawn.outcome)};
    queue_.pop_front();
    return last;
}

void SpawnService::fail_current(const std::string& why) {
    assert(!queue_.empty() && queue_.front().is_loading);
    queue_.front().outcome = {true, why};
}

void SpawnService::plan_world(PendingSpawn& spawn, ExecPlan& plan,
                              const std::vector<bool>& usable) {
    std::vector<AppContext> apps;
    apps.reserve(spawn.request.commands.size());
    for (const formats::launcher::Command& command : spawn.request.commands) {
        apps.push_back(app_for(command, plan.processes()[spawn.parent.process]));
    }
    spawn.outcome.tag = names_.new_tag();
    plan.add_world(std::move(apps), spawn.parent.process, spawn.outcome.tag, usable);
    spawn.outcome.process = plan.first_process();
    spawn.is_loading = true;
}

/// A child inherits its parent's environment and, unless the command names one, its directory.
AppContext SpawnService::app_for(const formats::launcher::Command& command,
                                 const ExecPlan::Process& parent) const {
    if (command.arguments.empty() || command.arguments[0].empty()) {
        throw Problem(status::usage, "no program is named");
    }
    const JobNode& node = job_.nodes[parent.node];
    AppContext app{command.arguments, command.count, node.is_native};
    app.directory = command.directory.empty() ? parent.origin->directory
                    : command.directory.starts_with('/') || parent.origin->directory.empty()
                        ? command.directory
                        : parent.origin->directory + '/' + command.directory;
    app.environment = parent.origin->environment;
    app.inherits_environment = parent.origin->inherits_environment;
    app.search_path = command.search_path;
    app.host = command.host == "localhost" ? node.target.name : command.host;
    find_program_(app);
    return app;
}

} // namespace barempi::host
