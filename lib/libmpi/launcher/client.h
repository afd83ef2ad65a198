// Calls to mpirun and to the proxy. The caller makes progress while it waits for the reply.
#pragma once

#include "libchannel/host_call.h"
#include "libformats/launcher.h"
#include "libmpi/pt2pt/engine.h"

#include <map>

namespace barempi::mpi {

class LauncherClient final : RecordSink {
  public:
    explicit LauncherClient(Engine& engine);

    /// Whether there is an mpirun of ours to call.
    bool is_available() const;
    /// Waits for mpirun's answer, and throws a failure as `error_class`.
    formats::launcher::Outcome call(const formats::launcher::Call& request, int error_class);
    /// For a call whose reply says nothing. It returns early once `done()` holds.
    void call_until(const formats::launcher::Call& request, FunctionRef<bool()> done);
    /// Returns the number that the proxy answers with, or 0 if it answers with none.
    uint64_t call_proxy(channel::SystemRequest::Kind kind, uint64_t number, Bytes payload = {});

  private:
    struct Reply {
        explicit Reply(EmergencyPool& pool) : bytes(&pool) {}

        std::pmr::vector<std::byte> bytes;
        bool is_whole = false;
    };

    uint32_t new_caller();
    uint32_t send_to_host(Bytes request);
    void send_to_proxy(const channel::SystemRequest& request, Bytes payload);
    Reply& reply_to(uint32_t caller);
    std::pmr::vector<std::byte> await_reply(uint32_t caller);
    void take(Bytes record) noexcept override;

    Engine& engine_;
    std::pmr::map<uint32_t, Reply> replies_; // By caller.
    uint32_t calls_ = 0;
};

} // namespace barempi::mpi
