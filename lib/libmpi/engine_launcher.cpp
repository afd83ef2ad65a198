// The engine's talk with the proxy itself: calls to mpirun, and news of peers that have ended.
#include "libmpi/engine.h"

namespace barempi::mpi {

using channel::SystemRequest;

void Engine::tell_proxy(const SystemRequest& request, Bytes payload) {
    bool is_sent = false;
    wait([&] { return is_sent || (is_sent = transport_.tell_proxy(request, payload)); });
}

uint32_t Engine::call_launcher(Bytes request) {
    const uint32_t call = ++launcher_calls_ | formats::launcher_caller;
    channel::in_parts(request, [&](Bytes part, bool is_last) {
        tell_proxy({SystemRequest::Kind::host_call, call, is_last ? 1U : 0U}, part);
    });
    return call;
}

std::pmr::vector<std::byte> Engine::ask_launcher(Bytes request) {
    return await_reply(call_launcher(request));
}

void Engine::await_launcher(Bytes request, FunctionRef<bool()> done) {
    const LauncherReply& reply = launcher_replies_[call_launcher(request)];
    wait([&] { return reply.is_whole || done(); });
}

uint64_t Engine::ask_proxy(SystemRequest::Kind kind, uint64_t number, Bytes payload) {
    const uint32_t call = ++launcher_calls_ | formats::launcher_caller;
    tell_proxy({kind, call, number}, payload);
    return load<uint64_t>(await_reply(call)).value_or(0);
}

std::pmr::vector<std::byte> Engine::await_reply(uint32_t call) {
    const LauncherReply& reply = launcher_replies_[call];
    wait([&] { return reply.is_whole; });
    return std::move(launcher_replies_.extract(call).mapped().bytes);
}

void Engine::take_from_launcher(Bytes record) {
    const auto header = *barempi::take<channel::SystemReply>(record);
    if (header.caller == channel::departure_notice) {
        departed_.push_back(*load<uint32_t>(record));
        has_backlog_ = true;
        return;
    }
    LauncherReply& reply = launcher_replies_[header.caller];
    reply.bytes.insert(reply.bytes.end(), record.begin(), record.end());
    reply.is_whole = header.is_last != 0;
}

/// A peer that has finalized answers nothing, so the proxy is to say when it has.
void Engine::watch(Peer& peer) {
    const Attachment& attachment = transport_.attachment();
    if (peer.watch <= Peer::Watch::due && peer.process != attachment.process() &&
        attachment.facts().classic == 0) {
        peer.watch = transport_.watch(peer) ? Peer::Watch::asked : Peer::Watch::due;
    }
}

/// An offer that such a peer has not answered by the end of its ring has not matched. Messages to
/// it need no promise, since it keeps none.
bool Engine::settle_with_gone() {
    bool active = false;
    for (; !gone_.empty() && transport_.drain(*this, *gone_.back()); gone_.pop_back()) {
        Peer& peer = *gone_.back();
        peer.watch = Peer::Watch::gone;
        peer.promise_left = SIZE_MAX;
        while (Request* send = peer.cancelling.pop_front()) {
            send->complete = send->cancelled = true;
        }
        active = true;
    }
    return active;
}

/// Like that, this runs outside of any poll, since it changes what is polled.
void Engine::forget_departed() {
    for (; !departed_.empty(); departed_.pop_back()) {
        if (!transport_.forget(*this, departed_.back()) ||
            !transport_.tell_proxy({SystemRequest::Kind::forgotten, 0, departed_.back()}, {})) {
            break;
        }
    }
}

} // namespace barempi::mpi
