#include "libmpi/rma/window.h"

#include "libmpi/coll/internal.h"

namespace barempi::mpi::rma {
namespace {

/// What each rank tells the others about its part of the window.
struct Part {
    uint64_t size;
    int64_t unit;
    uint64_t base;
    uint64_t exposed_memory;
};

/// What a rank asks of the shared segment of its node.
struct Wish {
    uint64_t size;
    uint64_t node;
};

} // namespace

Window::Window(std::shared_ptr<Communicator> own_communicator, int flavor, LauncherClient& launcher)
    : CommunicatorOwner{std::move(own_communicator)}, origin(*communicator, flavor),
      exposed_memory(communicator->engine().pool), flavor_(flavor), segment_(launcher) {}

void Window::open(void* base, uint64_t size, int unit) {
    communicator->engine().active_messages.handler = take_operation;
    if (flavor_ == MPI_WIN_FLAVOR_ALLOCATE || flavor_ == MPI_WIN_FLAVOR_SHARED) {
        share_memory(size);
    } else if (flavor_ == MPI_WIN_FLAVOR_CREATE) {
        own().base = address_of(base);
        own().lock = exposed_memory.lock;
    }
    if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC) {
        exposed_memory.base = own().base;
        exposed_memory.lock = own().lock;
        exposed_memory.attach(0, size);
    }
    predefined_attributes = {{{static_cast<intptr_t>(own().base)},
                              {unit, true},
                              {static_cast<intptr_t>(size), true},
                              {flavor_, true},
                              {MPI_WIN_UNIFIED, true}}};

    // Others may send operations as soon as they have this.
    coll::Schedule schedule(*communicator, coll::Kind::internal);
    const auto parts =
        coll::allgather_values(schedule, Part{size, unit, own().base, address_of(&exposed_memory)});
    for (int rank = 0; rank < communicator->size(); rank++) {
        Target& target = origin.targets[rank];
        target.size = parts[rank].size;
        target.unit = parts[rank].unit;
        target.exposed_memory = parts[rank].exposed_memory;
        target.base = target.is_mapped() ? target.base : parts[rank].base;
    }
    origin.is_all_mapped = std::ranges::all_of(origin.targets, &Target::lock);
}

/// The locks come first. The parts of a shared window follow each other without a gap.
void Window::share_memory(uint64_t size) {
    constexpr uint64_t too_much = uint64_t{1} << 48; // Small enough for the sum not to wrap.
    const uint32_t node = communicator->engine().self().node;
    const auto wishes = coll::gather_all(*communicator, Wish{std::min(size, too_much), node});
    std::vector<int> neighbours;
    for (int rank = 0; rank < communicator->size(); rank++) {
        if (wishes[rank].node == node) {
            neighbours.push_back(rank);
        }
    }
    if (flavor_ == MPI_WIN_FLAVOR_SHARED && neighbours.size() < wishes.size()) {
        fail(MPI_ERR_RMA_SHARED, "the ranks are on several nodes; use MPI_Comm_split_type first");
    }
    uint64_t end = neighbours.size() * sizeof(WindowLock);
    for (const int rank : neighbours) {
        origin.targets[rank].base =
            flavor_ == MPI_WIN_FLAVOR_SHARED ? end : align_up(end, cache_line);
        end = origin.targets[rank].base + wishes[rank].size;
    }
    segment_.open(*communicator, neighbours, end);
    auto* lock = pointer_to<WindowLock>(segment_.address());
    for (const int rank : neighbours) {
        origin.targets[rank].base += segment_.address();
        origin.targets[rank].lock = lock++;
    }
}

void Window::close() {
    epochs.check_all_closed();
    communicator->attributes.erase_all(communicator->handle);
    coll::synchronize(*communicator);
    segment_.close();
    progress_thread.reset();
}

} // namespace barempi::mpi::rma
