#include "host/mpirun/services/name_service.h"

#include <cassert>
#include <fmt/core.h>

namespace barempi::host {

using formats::launcher::NameCall;
using formats::launcher::Outcome;

Replies NameService::take(Requester requester, const NameCall& request) {
    switch (request.kind) {
    case NameCall::Kind::open_port: {
        const std::string name = fmt::format("barempi-port-{}", new_tag());
        ports_[name];
        return {{requester, {.text = name}}};
    }
    case NameCall::Kind::close_port:
    case NameCall::Kind::accept:
    case NameCall::Kind::connect:
        return at_port(requester, request);
    default:
        return {{requester, change_names(request)}};
    }
}

Replies NameService::take(Requester requester, const formats::launcher::GroupBarrier& request) {
    std::vector<Requester>& waiting = barriers_[request.name];
    waiting.push_back(requester);
    Replies replies;
    if (waiting.size() >= request.size) {
        const Outcome outcome{.tag = new_tag()};
        for (const Requester each : waiting) {
            replies.emplace_back(each, outcome);
        }
        barriers_.erase(request.name);
    }
    return replies;
}

Replies NameService::give_up_connects() {
    Replies replies;
    for (auto& [name, port] : ports_) {
        for (const Requester each : std::exchange(port.connecting, {})) {
            replies.emplace_back(
                each,
                Outcome{true, fmt::format("no rank accepts at the port \"{}\", and none can go on",
                                          name)});
        }
    }
    return replies;
}

Replies NameService::at_port(Requester requester, const NameCall& request) {
    const Outcome refusal{true,
                          fmt::format("no port \"{:.80}\" is open in this job", request.port)};
    const auto found = ports_.find(request.port);
    if (found == ports_.end()) {
        return {{requester, refusal}};
    }
    auto& [accepting, connecting] = found->second;
    assert(accepting.empty() || connecting.empty()); // Partners are paired as soon as both wait.
    Replies replies;
    if (request.kind == NameCall::Kind::close_port) {
        replies.push_back({requester, {}});
        for (Requester waiting : accepting.empty() ? connecting : accepting) {
            replies.emplace_back(waiting, refusal);
        }
        ports_.erase(found);
        return replies;
    }
    (request.kind == NameCall::Kind::accept ? accepting : connecting).push_back(requester);
    if (!accepting.empty() && !connecting.empty()) {
        const Requester one = accepting.front();
        const Requester other = connecting.front();
        const uint32_t tag = new_tag();
        replies = {{one, {.process = formats::ProcessId{other.process}, .tag = tag}},
                   {other, {.process = formats::ProcessId{one.process}, .tag = tag}}};
        accepting.pop_front();
        connecting.pop_front();
    }
    return replies;
}

Outcome NameService::change_names(const NameCall& request) {
    const auto found = names_.find(request.service);
    if ((found != names_.end()) == (request.kind == NameCall::Kind::publish)) {
        return {true, fmt::format("the name \"{:.80}\" is {} in this job", request.service,
                                  found == names_.end() ? "not published" : "published already")};
    }
    if (request.kind == NameCall::Kind::look_up) {
        return {.text = found->second};
    }
    if (request.kind == NameCall::Kind::publish) {
        names_[request.service] = request.port;
    } else {
        names_.erase(found);
    }
    return {};
}

} // namespace barempi::host
