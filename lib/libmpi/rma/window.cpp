#include "libmpi/rma/window.h"

#include "libmpi/coll/internal.h"

namespace barempi::mpi::rma {

Window::Window(std::shared_ptr<Communicator> own_communicator, int flavor, LauncherClient& launcher,
               Dispatcher& dispatcher)
    : CommunicatorOwner{std::move(own_communicator)}, origin(*communicator, flavor),
      exposed_memory(dispatcher, communicator->context, origin.uses_proxies ? &launcher : nullptr),
      flavor_(flavor), segment_(launcher) {}

void Window::open(void* base, uint64_t size, int64_t unit) {
    learn_shapes({size, unit});
    if (flavor_ == MPI_WIN_FLAVOR_ALLOCATE || flavor_ == MPI_WIN_FLAVOR_SHARED) {
        share_memory();
    } else if (flavor_ == MPI_WIN_FLAVOR_CREATE) {
        const std::vector<uint64_t> bases = coll::gather_on_node(*communicator, address_of(base));
        for (size_t index = 0; const int rank : neighbours()) {
            target(rank).base = bases[index++];
        }
        mark_mapped(own());
    }
    predefined_attributes = {{{static_cast<intptr_t>(own().base)},
                              {unit, true},
                              {static_cast<intptr_t>(size), true},
                              {flavor_, true},
                              {MPI_WIN_UNIFIED, true}}};
}

void Window::expose() {
    exposed_memory.open(own().base);
    if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC) {
        exposed_memory.attach(0, own().size);
    }
}

void Window::learn_shapes(Shape own) {
    const auto sizes = coll::range_of(*communicator, static_cast<int64_t>(own.size));
    const auto units = coll::range_of(*communicator, own.unit);
    origin.targets.shapes = sizes.least == sizes.greatest && units.least == units.greatest
                                ? std::vector{own}
                                : coll::gather_all(*communicator, own);
}

/// The ranks on this node, this one included.
std::vector<int> Window::neighbours() const {
    const NodeMap& nodes = communicator->nodes();
    const int node = nodes.node_of(communicator->rank());
    std::vector<int> ranks(nodes.size_of(node));
    for (int local_rank = 0; int& rank : ranks) {
        rank = nodes.rank_at(node, local_rank++);
    }
    return ranks;
}

void Window::mark_mapped(Target& target) const {
    target.update_lock =
        &communicator->engine().transport.update_lock_of(communicator->partners()[target.rank]);
}

/// The locks come first. The parts of a shared window follow each other without a gap.
void Window::share_memory() {
    constexpr uint64_t too_much = uint64_t{1} << 48; // Small enough for the sum not to wrap.
    const bool is_on_one_node = communicator->nodes().count() == 1;
    if (flavor_ == MPI_WIN_FLAVOR_SHARED && !is_on_one_node) {
        fail(MPI_ERR_RMA_SHARED, "the ranks are on several nodes; use MPI_Comm_split_type first");
    }
    const std::vector<int> ranks = neighbours();
    uint64_t end = ranks.size() * sizeof(TicketLock);
    for (const int rank : ranks) {
        target(rank).base = flavor_ == MPI_WIN_FLAVOR_SHARED ? end : align_up(end, cache_line);
        end = target(rank).base + std::min(target(rank).size, too_much);
    }
    segment_.open(*communicator, ranks, end);
    auto* lock = pointer_to<TicketLock>(segment_.address());
    for (const int rank : ranks) {
        target(rank).base += segment_.address();
        target(rank).lock = is_on_one_node ? lock++ : nullptr;
        mark_mapped(target(rank));
    }
    origin.is_all_mapped = is_on_one_node;
}

void Window::close() {
    epochs.check_all_closed();
    communicator->attributes.erase_all(communicator->handle);
    coll::synchronize(*communicator);
    exposed_memory.close();
    segment_.close();
    progress_thread.reset();
}

} // namespace barempi::mpi::rma
