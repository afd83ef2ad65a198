#include "libmpi/one_sided/window.h"

#include "libmpi/collectives/agreement.h"

namespace barempi::mpi::one_sided {
namespace {

struct Part {
    uint64_t size;
    int64_t unit;
    uint64_t base;
    uint64_t exposure;
};

struct Wish {
    uint64_t size;
    uint64_t node;
};

} // namespace

void Window::open(int flavor, void* base, uint64_t size, int unit) {
    flavor_ = flavor;
    communicator->engine().take_parcel = take_order;
    targets_.resize(communicator->size());
    if (flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED) {
        share_memory(size);
    } else if (flavor == MPI_WIN_FLAVOR_CREATE) {
        own().base = address_of(base);
        own().guard = exposure_.guard;
    }
    if (flavor != MPI_WIN_FLAVOR_DYNAMIC) {
        exposure_.base = own().base;
        exposure_.guard = own().guard;
        exposure_.attach(0, size);
    }
    predefined_attributes = {{{static_cast<intptr_t>(own().base)},
                              {unit, true},
                              {static_cast<intptr_t>(size), true},
                              {flavor, true},
                              {MPI_WIN_UNIFIED, true}}};

    // Others may send orders as soon as they have this.
    collectives::Round round(*communicator, collectives::Kind::construction);
    const auto parts =
        collectives::share_values(round, Part{size, unit, own().base, address_of(&exposure_)});
    for (int rank = 0; rank < communicator->size(); rank++) {
        Target& target = targets_[rank];
        target.rank = rank;
        target.size = parts[rank].size;
        target.unit = parts[rank].unit;
        target.exposure = parts[rank].exposure;
        target.base = target.guard ? target.base : parts[rank].base;
    }
    is_all_shared_ = std::ranges::all_of(targets_, &Target::guard);
}

/// The guards come first. The parts of a shared window follow each other without a gap.
void Window::share_memory(uint64_t size) {
    constexpr uint64_t too_much = uint64_t{1} << 48; // Small enough for the sum not to wrap.
    const uint32_t node = Attachment::get().facts().node;
    const auto wishes =
        collectives::gather_all(*communicator, Wish{std::min(size, too_much), node});
    std::vector<int> neighbours;
    for (int rank = 0; rank < communicator->size(); rank++) {
        if (wishes[rank].node == node) {
            neighbours.push_back(rank);
        }
    }
    if (flavor_ == MPI_WIN_FLAVOR_SHARED && neighbours.size() < wishes.size()) {
        fail(MPI_ERR_RMA_SHARED, "the ranks are on several nodes; use MPI_Comm_split_type first");
    }
    uint64_t end = neighbours.size() * sizeof(Guard);
    for (const int rank : neighbours) {
        targets_[rank].base = flavor_ == MPI_WIN_FLAVOR_SHARED ? end : align_up(end, cache_line);
        end = targets_[rank].base + wishes[rank].size;
    }
    segment_.open(*communicator, neighbours, end);
    auto* guard = pointer_to<Guard>(segment_.address());
    for (const int rank : neighbours) {
        targets_[rank].base += segment_.address();
        targets_[rank].guard = guard++;
    }
}

void Window::expect_locks() {
    if (is_all_shared_ || size() == 1 || attendant_) {
        return;
    }
    attendant_ = active_runtime->attendant.lock();
    if (!attendant_) {
        active_runtime->attendant = attendant_ = std::make_shared<Attendant>(*active_runtime);
    }
}

void Window::close() {
    check_no_epoch(false);
    if (posted_) {
        fail(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_post is still open");
    }
    communicator->attributes.erase_all(communicator->handle);
    collectives::meet(*communicator);
    segment_.close();
    attendant_.reset();
}

} // namespace barempi::mpi::one_sided
