#include "host/mpirun/meetings.h"

#include <fmt/core.h>

namespace barempi::host {

using wire::launcher::Meet;
using wire::launcher::Outcome;

Meetings::Replies Meetings::take(Asker asker, const Meet& request) {
    switch (request.kind) {
    case Meet::Kind::open_port: {
        const std::string name = fmt::format("barempi-port-{}", new_tag());
        ports_[name];
        return {{asker, {.text = name}}};
    }
    case Meet::Kind::close_port:
    case Meet::Kind::accept:
    case Meet::Kind::connect:
        return at_port(asker, request);
    default:
        return {{asker, change_names(request)}};
    }
}

int64_t Meetings::take(const wire::launcher::Count& request) {
    wire::launcher::Count& counter = counters_[request.counter];
    const int64_t before = counter.era == request.era ? counter.amount : 0;
    counter = request;
    (void)__builtin_add_overflow(before, request.amount, &counter.amount);
    return before;
}

Meetings::Replies Meetings::at_port(Asker asker, const Meet& request) {
    const Outcome refusal{true,
                          fmt::format("no port \"{:.80}\" is open in this job", request.port)};
    const auto found = ports_.find(request.port);
    if (found == ports_.end()) {
        return {{asker, refusal}};
    }
    auto& [accepting, connecting] = found->second;
    Replies replies;
    if (request.kind == Meet::Kind::close_port) {
        replies.push_back({asker, {}});
        for (Asker waiting : accepting.empty() ? connecting : accepting) {
            replies.emplace_back(waiting, refusal);
        }
        ports_.erase(found);
        return replies;
    }
    (request.kind == Meet::Kind::accept ? accepting : connecting).push_back(asker);
    if (!accepting.empty() && !connecting.empty()) {
        const Asker one = accepting.front();
        const Asker other = connecting.front();
        const uint32_t tag = new_tag();
        replies = {{one, {.process = channel::ProcessId{other.process}, .tag = tag}},
                   {other, {.process = channel::ProcessId{one.process}, .tag = tag}}};
        accepting.pop_front();
        connecting.pop_front();
    }
    return replies;
}

Outcome Meetings::change_names(const Meet& request) {
    const auto found = names_.find(request.service);
    if ((found != names_.end()) == (request.kind == Meet::Kind::publish)) {
        return {true, fmt::format("the name \"{:.80}\" is {} in this job", request.service,
                                  found == names_.end() ? "not published" : "published already")};
    }
    if (request.kind == Meet::Kind::look_up) {
        return {.text = found->second};
    }
    if (request.kind == Meet::Kind::publish) {
        names_[request.service] = request.port;
    } else {
        names_.erase(found);
    }
    return {};
}

} // namespace barempi::host
