#include "host/mpirun/app_flags.h"

#include <set>
#include <unistd.h>

namespace barempi::host {
namespace {

Variables agreed_variables(const std::vector<AppFlags>& flags) {
    std::map<std::string, std::set<Variables::mapped_type>> values;
    for (const AppFlags& app : flags) {
        for (const auto& [name, value] : app.variables) {
            values[name].insert(value);
        }
    }
    Variables agreed;
    for (const auto& [name, given] : values) {
        if (given.size() == 1) {
            agreed[name] = *given.begin();
        }
    }
    return agreed;
}

Variables always_inherited() {
    Variables variables;
    for (char** entry = environ; *entry; entry++) {
        if (const std::string text = *entry; text.starts_with("OMP_") || text.starts_with("TZ=")) {
            pass_variable(text, variables);
        }
    }
    return variables;
}

/// Adds the hosts that the job lacks.
void include(std::vector<Host>& job, const std::vector<Host>& hosts) {
    for (const Host& host : hosts) {
        if (std::ranges::count(job, host.address, &Host::address) == 0) {
            job.push_back(host);
        }
    }
}

/// A node has the slots that its hostfile says, or else as many as the apps ask for, or else one
/// for each core.
void count_slots(Host& node, const std::vector<Host>& file, const std::vector<AppContext>& apps) {
    const auto known = std::ranges::find(file, node.address, &Host::address);
    if (known != file.end()) {
        node.slots = known->slots;
        node.max_slots = known->max_slots;
        return;
    }
    node.slots = 0;
    for (const AppContext& app : apps) {
        for (const Host& host : app.hosts) {
            if (host.address == node.address && node.slots) {
                node.slots = host.slots ? std::optional(*node.slots + *host.slots) : std::nullopt;
            }
        }
    }
}

} // namespace

void apply_defaults(std::vector<AppFlags>& flags, const AppFlags& defaults) {
    for (AppFlags& app : flags) {
        for (const Variables* given : {&defaults.private_variables, &defaults.variables}) {
            app.variables.insert(given->begin(), given->end());
        }
        app.inheritance = app.inheritance ? app.inheritance : defaults.inheritance;
    }
    // If no line names nodes, they are given just once, so that the programs share their slots.
    for (Words AppFlags::*nodes : {&AppFlags::hostfiles, &AppFlags::host_lists}) {
        const bool is_for_all = std::ranges::all_of(flags, &Words::empty, nodes);
        for (AppFlags& app : std::span(flags).first(is_for_all ? 1 : flags.size())) {
            app.*nodes = (app.*nodes).empty() ? defaults.*nodes : app.*nodes;
        }
    }
}

void pass_variable(const std::string& text, Variables& variables) {
    const size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    if (name.empty()) {
        throw Problem(status::usage, "\"{}\" names no variable", text);
    }
    std::optional<std::string>& value = variables[name];
    if (equals != std::string::npos) {
        value = text.substr(equals + 1);
    } else if (const char* ours = std::getenv(name.c_str())) {
        value = ours;
    }
}

void assign_variables(std::vector<AppContext>& apps, const std::vector<AppFlags>& flags,
                      const Variables& global, const Inheritance& inheritance) {
    const Variables inherited = always_inherited();
    const Variables agreed = agreed_variables(flags);
    for (size_t index = 0; index < apps.size(); index++) {
        const Inheritance own = flags[index].inheritance.value_or(inheritance);
        apps[index].inherits_environment = own.is_whole;
        Variables variables = flags[index].private_variables;
        for (const Variables* others :
             {&flags[index].variables, &global, &agreed, &own.listed, &inherited}) {
            variables.insert(others->begin(), others->end());
        }
        if (own.is_whole && !apps[index].directory.empty()) {
            variables.emplace("PWD", std::filesystem::canonical(apps[index].directory));
        }
        for (const auto& [name, value] : variables) {
            if (value) {
                apps[index].environment.push_back(name + '=' + *value);
            }
        }
    }
}

std::vector<Host> assign_hosts(std::vector<AppContext>& apps, const std::vector<AppFlags>& flags) {
    std::set<Words> hostfiles;
    std::vector<Words> lists;
    for (const AppFlags& app : flags) {
        if (!app.hostfiles.empty()) {
            hostfiles.insert(app.hostfiles);
        }
        if (!app.host_lists.empty()) {
            lists.push_back(app.host_lists);
        }
    }
    const auto job_file = read_hostfiles(hostfiles.size() == 1 ? *hostfiles.begin() : Words{});
    if (hostfiles.size() <= 1 && lists.size() <= 1) {
        return pick_hosts(job_file, read_host_lists(lists.empty() ? Words{} : lists[0]));
    }

    std::vector<Host> job;
    for (size_t index = 0; AppContext & app : apps) {
        const AppFlags& given = flags[index++];
        const auto own_file = read_hostfiles(hostfiles.size() > 1 ? given.hostfiles : Words{});
        const auto list = read_host_lists(given.host_lists);
        app.hosts = own_file.empty() ? with_ports_of(job_file, list) : pick_hosts(own_file, list);
        if (app.is_native && !app.hosts.empty()) {
            throw Problem(status::usage,
                          "--native runs {} on this host; give it no --hostfile or --host",
                          app.name());
        }
        if (!app.is_native) {
            include(job, app.hosts.empty() ? job_file : app.hosts);
        }
    }
    for (Host& node : job) {
        count_slots(node, job_file, apps);
    }
    return job;
}

} // namespace barempi::host
