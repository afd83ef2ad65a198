// What the Coordinator does for ranks that call on it. Spawns go one at a time: every node of the
// job learns of the new world and loads its part, and then all start or none does.
#include "host/mpirun/coordinator.h"

namespace barempi::host {

namespace launcher = wire::launcher;

void Coordinator::take(size_t index, const wire::HostCall& message, Nanoseconds now) {
    if (!is_on(index, message.process, now) || stage_ != Stage::running) {
        return;
    }
    if ((message.caller & channel::launcher_caller) == 0) {
        surroundings_.serve_files(message, plan_->processes()[message.process].origin->directory);
        return;
    }
    const Asker asker{message.process, message.caller};
    const auto request = wire::decode<launcher::Request>(message.data);
    if (!request) {
        answer(asker, {true, "the request is damaged: look for a stray write"});
    } else if (const auto* spawn = std::get_if<launcher::Spawn>(&*request)) {
        spawns_.push_back({asker, *spawn});
    } else if (const auto* count = std::get_if<launcher::Count>(&*request)) {
        answer(asker, {.number = meetings_.take(*count)});
    } else if (std::holds_alternative<launcher::Linger>(*request)) {
        lingerers_[asker.process] = asker;
    } else if (const auto* meet = std::get_if<launcher::Meet>(&*request)) {
        for (const auto& [to, outcome] : meetings_.take(asker, *meet)) {
            answer(to, outcome);
        }
    } else {
        take_recording(message.process, *request);
        answer(asker, {.number = static_cast<int64_t>(now)});
    }
}

void Coordinator::take_recording(uint32_t process, const launcher::Request& request) {
    if (const auto* more = std::get_if<launcher::Events>(&request)) {
        auto& events = events_[process];
        if (events.size() + more->events.size() <= launcher::most_events) {
            events.insert(events.end(), more->events.begin(), more->events.end());
        }
    } else if (const auto* summary = std::get_if<launcher::Summary>(&request)) {
        recordings_.ranks[process] = {plan_->processes()[process].node, *summary,
                                      std::move(events_[process])};
        events_.erase(process);
    }
}

Recordings Coordinator::take_recordings() {
    for (uint32_t process = 0; plan_ && process < plan_->processes().size(); process++) {
        recordings_.names.push_back(plan_->name_of(process));
    }
    return std::move(recordings_);
}

void Coordinator::reply(const wire::HostReply& message) {
    if (Member& member = members_[plan_->processes()[message.process].node];
        member.state < State::leaving) {
        member.node.tell(message);
    }
}

void Coordinator::answer(Asker asker, const launcher::Outcome& outcome) {
    reply({asker.process, asker.caller, wire::encode(launcher::Reply{outcome})});
}

void Coordinator::release_lingerers() {
    std::erase_if(lingerers_,
                  [&](auto& entry) { return plan_->processes()[entry.first].has_ended; });
    if (lingerers_.size() == plan_->running()) {
        for (const auto& [process, asker] : std::exchange(lingerers_, {})) {
            answer(asker, {});
        }
    }
}

void Coordinator::advance_spawns() {
    while (!spawns_.empty() && !any_is(State::loading)) {
        Spawning& spawn = spawns_.front();
        if (!spawn.has_begun) {
            try {
                begin_spawn(spawn);
                continue;
            } catch (const Problem& problem) {
                spawn.outcome = {true, problem.what()};
            }
        } else {
            if (spawn.outcome.failed) {
                plan_->abandon_world();
            }
            start_loaded(spawn.outcome.failed);
        }
        answer(spawn.asker, spawn.outcome);
        spawns_.pop_front();
    }
}

void Coordinator::begin_spawn(Spawning& spawn) {
    const ExecPlan::Process parent = plan_->processes()[spawn.asker.process];
    std::vector<Part> parts;
    for (const launcher::Command& command : spawn.request.commands) {
        if (command.arguments.empty() || command.arguments[0].empty()) {
            throw Problem(status::usage, "no program is named");
        }
        Part& part = parts.emplace_back(
            Part{command.arguments, command.count, job_.nodes[parent.node].is_native});
        part.directory = command.directory.empty() ? parent.origin->directory
                         : command.directory.starts_with('/') || parent.origin->directory.empty()
                             ? command.directory
                             : parent.origin->directory + '/' + command.directory;
        part.environment = parent.origin->environment;
        part.search_path = command.search_path;
        part.host = command.host == "localhost" ? name_of(parent.node) : command.host;
        surroundings_.find_program(part);
    }
    std::vector<bool> usable(members_.size());
    for (size_t index = 0; index < members_.size(); index++) {
        usable[index] = members_[index].state < State::leaving;
    }
    spawn.outcome.tag = meetings_.new_tag();
    plan_->add_world(std::move(parts), spawn.asker.process, spawn.outcome.tag, usable);
    spawn.outcome.process = plan_->first_process();
    spawn.has_begun = true;
    send_execs();
}

/// A node that was to join the job for this spawn, and cannot, is left out from now on.
void Coordinator::refuse_spawn(size_t index, const std::string& why) {
    spawns_.front().outcome = {true, why};
    Member& member = members_[index];
    member.upload = {};
    member.state = State::running;
    if (!member.has_ranks) {
        dismiss(member);
    }
}

} // namespace barempi::host
