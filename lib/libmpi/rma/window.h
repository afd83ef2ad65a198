// An MPI window: its memory, and the parts that reach it. Ranks and other arguments have been
// checked, but for what only the window knows.
#pragma once

#include "libmpi/base/info.h"
#include "libmpi/pt2pt/progress_thread.h"
#include "libmpi/rma/epochs.h"
#include "libmpi/rma/exposed_memory.h"
#include "libmpi/rma/segment.h"

namespace barempi::mpi::rma {

class Window final : public CommunicatorOwner {
  public:
    /// Collective. The communicator is the window's own.
    Window(std::shared_ptr<Communicator> own_communicator, int flavor, LauncherClient& launcher,
           Dispatcher& dispatcher);

    /// Collective. For the flavors that allocate, `base` means nothing.
    void open(void* base, uint64_t size, int64_t unit);
    /// Lets origins in. None may come before all ranks have called this.
    void expose();
    /// Collective.
    void close();

    int flavor() const { return flavor_; }
    int size() const { return communicator->size(); }
    Target& target(int rank) { return origin.targets[rank]; }
    Target& own() { return target(communicator->rank()); }
    /// Whether other ranks' locks need a thread here, to serve them while this rank computes.
    bool lacks_progress_thread() const {
        return !origin.is_all_mapped && !origin.uses_proxies && size() > 1 && !progress_thread;
    }

    Origin origin;
    Epochs epochs{origin};
    ExposedMemory exposed_memory;
    Hints hints;
    std::array<AttributeValue, MPI_WIN_MODEL - MPI_WIN_BASE + 1> predefined_attributes{};
    std::shared_ptr<ProgressThread> progress_thread;

  private:
    void learn_shapes(Shape own);
    std::vector<int> neighbours() const;
    void mark_mapped(Target& target) const;
    void share_memory();

    int flavor_;
    Segment segment_;
};

} // namespace barempi::mpi::rma
