#include "libmpi/launcher/client.h"

namespace barempi::mpi {

LauncherClient::LauncherClient(Engine& engine) : engine_(engine), replies_(&engine.pool) {
    engine.receiver.launcher = this;
}

bool LauncherClient::is_available() const {
    return !engine_.self().is_alone && !engine_.self().is_classic;
}

formats::launcher::Outcome LauncherClient::call(const formats::launcher::Call& request,
                                                int error_class) {
    if (!is_available()) {
        fail(error_class, "this works only in a job that BareMPI's mpirun has started");
    }
    const std::vector<std::byte> bytes = formats::encode(request);
    if (bytes.size() > channel::largest_host_call) {
        fail(error_class, "the commands and their arguments exceed 256 KiB");
    }
    const auto reply = formats::decode<formats::launcher::Reply>(await_reply(send_to_host(bytes)));
    if (!reply || std::get<0>(*reply).failed) {
        fail(error_class, "%s", reply ? std::get<0>(*reply).text.c_str() : "mpirun makes no sense");
    }
    return std::get<0>(*reply);
}

void LauncherClient::call_until(const formats::launcher::Call& request, FunctionRef<bool()> done) {
    const Reply& reply = reply_to(send_to_host(formats::encode(request)));
    engine_.progress.wait([&] { return reply.is_whole || done(); });
}

uint64_t LauncherClient::call_proxy(channel::SystemRequest::Kind kind, uint64_t number,
                                    Bytes payload) {
    const uint32_t caller = new_caller();
    send_to_proxy({kind, caller, number}, payload);
    return load<uint64_t>(await_reply(caller)).value_or(0);
}

uint32_t LauncherClient::new_caller() {
    return ++calls_ | formats::launcher_caller;
}

uint32_t LauncherClient::send_to_host(Bytes request) {
    const uint32_t caller = new_caller();
    channel::write_host_call(
        caller, {request},
        [&](const channel::SystemRequest& head, Bytes part) { send_to_proxy(head, part); });
    return caller;
}

void LauncherClient::send_to_proxy(const channel::SystemRequest& request, Bytes payload) {
    engine_.progress.wait_to([&] { return engine_.transport.tell_proxy(request, payload); });
}

LauncherClient::Reply& LauncherClient::reply_to(uint32_t caller) {
    return replies_.try_emplace(caller, engine_.pool).first->second;
}

std::pmr::vector<std::byte> LauncherClient::await_reply(uint32_t caller) {
    const Reply& reply = reply_to(caller);
    engine_.progress.wait([&] { return reply.is_whole; });
    return std::move(replies_.extract(caller).mapped().bytes);
}

void LauncherClient::take(Bytes record) noexcept {
    const auto header = *barempi::take<channel::SystemReply>(record);
    Reply& reply = reply_to(header.caller);
    reply.bytes.insert(reply.bytes.end(), record.begin(), record.end());
    reply.is_whole = header.is_last != 0;
}

} // namespace barempi::mpi
