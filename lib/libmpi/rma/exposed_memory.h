// The target's side of a window: what this rank lets others reach, and who serves them.
#pragma once

#include "libmpi/launcher/client.h"
#include "libmpi/rma/action.h"
#include "libmpi/rma/lock_queue.h"
#include "libmpi/rma/regions.h"

namespace barempi::mpi::rma {

class ExposedMemory;

/// Takes the RMA operations that come to this rank, for all its windows.
class Dispatcher final : ActiveMessages::Handler {
  public:
    explicit Dispatcher(Engine& engine) : engine_(engine), windows_(&engine.pool) {
        engine.active_messages.handler = this;
    }

  private:
    friend ExposedMemory;

    bool take(Peer& from, Bytes payload) noexcept override;

    Engine& engine_;
    std::pmr::map<uint64_t, ExposedMemory*> windows_;
};

class ExposedMemory {
  public:
    /// With a `proxy` to call, that serves the origins. Otherwise this rank does.
    ExposedMemory(Dispatcher& dispatcher, uint64_t window, LauncherClient* proxy);
    ExposedMemory(const ExposedMemory&) = delete;
    ExposedMemory& operator=(const ExposedMemory&) = delete;
    ~ExposedMemory();

    void open(uint64_t base);
    /// No origin may use it any more.
    void close();
    /// Both count from the base, and throw for what overlaps or is unknown.
    void attach(uint64_t offset, uint64_t size);
    void detach(uint64_t offset);

    /// Returns false, having done nothing, if there is no memory for the answer.
    bool serve(Peer& from, const Operation& operation, Bytes rest);

  private:
    bool tell_proxy(const Exposure& exposure);
    bool access(Peer& from, const Operation& operation, Bytes rest);

    Dispatcher& dispatcher_;
    Engine& engine_ = dispatcher_.engine_;
    uint64_t window_;
    LauncherClient* proxy_;
    std::optional<uint64_t> base_;
    Regions regions_;
    LockQueue lock_{&engine_.pool};
    std::vector<std::byte> fetched_;
};

} // namespace barempi::mpi::rma
