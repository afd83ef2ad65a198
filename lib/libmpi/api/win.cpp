// Making, freeing and asking about windows.
#include "libmpi/api/win.h"

#include "libmpi/coll/internal.h"
#include "libmpi/comm_create/comm_dup.h"

namespace barempi::mpi::api {
namespace {

/// A window keeps these. Only `no_locks` changes how it works.
const std::array<std::pair<const char*, const char*>, 6> default_hints{{
    {"no_locks", "false"},
    {"accumulate_ordering", "rar,raw,war,waw"},
    {"accumulate_ops", "same_op_no_op"},
    {"same_size", "false"},
    {"same_disp_unit", "false"},
    {"alloc_shared_noncontig", "false"},
}};

bool has_hint(const Window& window, const char* key) {
    return std::ranges::count(window.hints, Hints::value_type(key, "true")) > 0;
}

/// The same keys, with the values that `info` gives them.
Hints updated(Hints hints, MPI_Info info) {
    for (auto& [key, value] : hints) {
        value = find_hint(info, key).value_or(value);
    }
    return hints;
}

/// `last_step` may fail too, and then the call does on all ranks.
void take_hints(
    Window& window, Hints hints, FunctionRef<void()> last_step = [] {}) {
    window.hints = std::move(hints);
    coll::all_or_none(*window.communicator, [&] {
        if (!has_hint(window, "no_locks") && window.lacks_progress_thread()) {
            close_fast_paths();
            window.progress_thread = instance().progress_thread();
        }
        last_step();
    });
}

void create(int flavor, void* base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
            void* baseptr, MPI_Win* win) {
    Communicator& parent = intracommunicator_of(comm);
    REQUIRED(win) = MPI_WIN_NULL;
    Hints hints = updated(Hints(default_hints.begin(), default_hints.end()), info);
    const bool allocates = flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED;
    void** address = allocates ? &required(static_cast<void**>(baseptr), "baseptr") : &base;
    if (size < 0) {
        fail(MPI_ERR_SIZE, "the size %ld is negative", size);
    }
    if (disp_unit <= 0) {
        fail(MPI_ERR_DISP, "the displacement unit %ld is not positive", disp_unit);
    }
    const auto window = std::make_shared<Window>(comm_dup(parent, instance().context_ids), flavor,
                                                 instance().launcher, instance().rma_dispatcher);
    window->communicator->handle = comm;
    window->open(base, size, disp_unit);
    MPI_Win handle = MPI_WIN_NULL;
    try {
        take_hints(*window, std::move(hints), [&] {
            window->expose();
            handle = instance().windows.add(window);
        });
    } catch (...) {
        instance().windows.remove(handle);
        throw;
    }
    *address = pointer_to(window->own().base);
    window->communicator->handle = as_comm(*win = handle);
}

rma::ExposedMemory& dynamic_exposure_of(Window& window) {
    if (window.flavor() != MPI_WIN_FLAVOR_DYNAMIC) {
        fail(MPI_ERR_RMA_FLAVOR, "the window is not from MPI_Win_create_dynamic");
    }
    return window.exposed_memory;
}

void MPI_Win_create(void* base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                    MPI_Win* win) {
    create(MPI_WIN_FLAVOR_CREATE, base, size, disp_unit, info, comm, nullptr, win);
}

void MPI_Win_allocate(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                      void* baseptr, MPI_Win* win) {
    create(MPI_WIN_FLAVOR_ALLOCATE, nullptr, size, disp_unit, info, comm, baseptr, win);
}

void MPI_Win_allocate_shared(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                             void* baseptr, MPI_Win* win) {
    create(MPI_WIN_FLAVOR_SHARED, nullptr, size, disp_unit, info, comm, baseptr, win);
}

void MPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win* win) {
    create(MPI_WIN_FLAVOR_DYNAMIC, nullptr, 0, 1, info, comm, nullptr, win);
}

void MPI_Win_free(MPI_Win* win) {
    Window& window = window_of(handle_at(win));
    window.close();
    instance().errhandlers.release(window.communicator->errhandler);
    instance().windows.remove(std::exchange(*win, MPI_WIN_NULL));
}

void MPI_Win_attach(MPI_Win win, void* base, MPI_Aint size) {
    Window& window = window_of(win);
    if (size < 0) {
        fail(MPI_ERR_SIZE, "the size %ld is negative", size);
    }
    dynamic_exposure_of(window).attach(address_of(base), size);
}

void MPI_Win_detach(MPI_Win win, const void* base) {
    dynamic_exposure_of(window_of(win)).detach(address_of(base));
}

/// As in MPI 4.1 it takes other flavors too, and gives a size of 0 for what loads cannot reach.
void MPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint* size, CountRef disp_unit,
                          void* baseptr) {
    Window& window = window_of(win);
    if (window.flavor() == MPI_WIN_FLAVOR_DYNAMIC) {
        fail(MPI_ERR_RMA_FLAVOR, "the window is from MPI_Win_create_dynamic");
    }
    for (int next = 0; rank == MPI_PROC_NULL; next++) {
        const bool has_memory = window.origin.targets.shape_of(next).size > 0;
        rank = has_memory || next + 1 == window.size() ? next : rank;
    }
    const rma::Target* target = target_of(window, rank);
    const uint64_t reach = target->is_mapped() ? target->size : 0;
    const bool has_place =
        window.flavor() == MPI_WIN_FLAVOR_SHARED && !has_hint(window, "alloc_shared_noncontig");
    REQUIRED(size) = static_cast<MPI_Aint>(reach);
    disp_unit.set(target->unit);
    required(static_cast<void**>(baseptr), "baseptr") =
        pointer_to(reach > 0 || has_place ? target->base : 0);
}

void MPI_Win_get_group(MPI_Win win, MPI_Group* group) {
    REQUIRED(group) = publish_group_of(*window_of(win).communicator);
}

void MPI_Win_set_info(MPI_Win win, MPI_Info info) {
    Window& window = window_of(win);
    take_hints(window, updated(window.hints, info));
}

void MPI_Win_get_info(MPI_Win win, MPI_Info* info_used) {
    REQUIRED(info_used) = publish_with_memory_kinds(window_of(win).hints);
}

void MPI_Win_set_name(MPI_Win win, const char* win_name) {
    window_of(win).communicator->name = &REQUIRED(win_name);
}

void MPI_Win_get_name(MPI_Win win, char* win_name, int* resultlen) {
    const std::string_view name =
        win == MPI_WIN_NULL ? "MPI_WIN_NULL" : std::string_view(window_of(win).communicator->name);
    REQUIRED(resultlen) = give_text(name, win_name, MPI_MAX_OBJECT_NAME - 1);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/win.inc"
