// Puts, gets and accumulates. Each checks all that it can before anything moves.
#include "libmpi/api/win.h"

namespace barempi::mpi::api {
namespace {

using rma::Action;
using rma::Target;
using Pending = std::shared_ptr<rma::Pending>;

/// A buffer of the origin's, as the program names it.
struct Local {
    const void* address;
    MPI_Count count;
    MPI_Datatype datatype;

    [[gnu::always_inline]] Buffer buffer() const { return buffer_of(address, count, datatype); }
};

/// Likewise one of the target's.
struct Remote {
    int rank;
    MPI_Aint displacement;
    MPI_Count count;
    MPI_Datatype datatype;
};

/// Where in which window. Its buffer counts from that window's base.
struct Place {
    [[gnu::always_inline]] Place(Window& window, const Remote& remote)
        : target(target_of(window, remote.rank)) {
        if (const size_t unit = dense_size_of(remote.count, remote.datatype); unit != 0)
            [[likely]] {
            buffer.size = unit * remote.count;
            high_ = static_cast<int64_t>(buffer.size);
        } else {
            measure(checked_count(remote.count), committed_datatype_of(remote.datatype));
        }
        if (target) [[likely]] {
            window.epochs.check_access(*target);
            const uint64_t offset =
                window.origin.offset_in(*target, remote.displacement, low_, high_);
            buffer.data = pointer_to(address_of(buffer.data) + offset);
        }
    }

    /// Null unless a plain copy between it and `other` will do.
    std::byte* memory_for(const Buffer& other) const {
        return target->is_mapped() && !buffer.layout && !other.layout
                   ? pointer_to(target->base + address_of(buffer.data))
                   : nullptr;
    }

    Target* target;
    Buffer buffer;

  private:
    [[gnu::noinline]] void measure(size_t count, const Datatype& type) {
        buffer = Buffer::of(nullptr, count, type);
        int64_t across = 0;
        if (__builtin_mul_overflow(static_cast<int64_t>(count) - 1, type.extent(), &across) ||
            std::abs(across) > INT64_MAX / 4) {
            fail(MPI_ERR_RMA_RANGE, "the target's data is wider than any window");
        }
        low_ = buffer.size > 0 ? type.true_lb + std::min(across, 0L) : 0;
        high_ = buffer.size > 0 ? type.true_ub + std::max(across, 0L) : 0;
    }

    int64_t low_ = 0;
    int64_t high_ = 0;
};

size_t checked_size(const Buffer& from, const Buffer& to) {
    if (from.size > to.size) [[unlikely]] {
        fail(MPI_ERR_TRUNCATE, "%zu bytes are to go where there is room for %zu", from.size,
             to.size);
    }
    return from.size;
}

[[gnu::always_inline]] inline Pending put(Window& window, const Local& local,
                                          const Remote& remote) {
    const Buffer origin = local.buffer();
    if (const Place place(window, remote); place.target) [[likely]] {
        const size_t size = checked_size(origin, place.buffer);
        if (std::byte* memory = place.memory_for(origin)) [[likely]] {
            sys::copy(memory, origin.data, size);
        } else {
            return window.origin.access(*place.target, {MPI_REPLACE}, place.buffer, size, origin,
                                        {});
        }
    }
    return nullptr;
}

[[gnu::always_inline]] inline Pending get(Window& window, const Local& local,
                                          const Remote& remote) {
    const Buffer result = local.buffer();
    window.origin.engine.progress.poll_now_and_then();
    if (const Place place(window, remote); place.target) [[likely]] {
        const size_t size = checked_size(place.buffer, result);
        if (const std::byte* memory = place.memory_for(result)) [[likely]] {
            sys::copy(result.data, memory, size);
        } else {
            return window.origin.access(*place.target, {.fetches = true}, place.buffer, size, {},
                                        result);
        }
    }
    return nullptr;
}

/// What only replaces or reads may be of several types, and is then atomic byte by byte. MPI_BYTE
/// counts as an unsigned integer, which is beyond the standard: Open MPI and MPICH take it too.
Action atomic_action(MPI_Op op, const Datatype& type, bool fetches) {
    const bool is_bytes = !type.uniform || type.uniform->predefined == MPI_BYTE;
    const Action action{op, is_bytes ? MPI_UINT8_T : type.uniform->predefined, fetches, true};
    if (op == MPI_NO_OP && !fetches) {
        fail(MPI_ERR_OP, "MPI_NO_OP is only for the calls that fetch");
    }
    if (op != MPI_REPLACE && op != MPI_NO_OP && type.size > 0 &&
        !(type.uniform && kernel_of(action))) {
        fail(MPI_ERR_OP, "the operation is not a predefined one that is defined on %s",
             type.uniform ? type.uniform->name.c_str() : "a datatype of several kinds");
    }
    return action;
}

Pending accumulate(Window& window, const Local& local, const Buffer* result, const Remote& remote,
                   MPI_Op op) {
    const Buffer origin = op == MPI_NO_OP ? Buffer{} : local.buffer();
    const Datatype& type = committed_datatype_of(remote.datatype);
    Action action = atomic_action(op, type, result != nullptr);
    const Place place(window, remote);
    if (!place.target) {
        return nullptr;
    }
    size_t size = checked_size(origin, place.buffer);
    if (size == 0) {
        action.op = MPI_NO_OP;
    } else if (const Datatype* own = datatype_of(local.datatype).uniform;
               op != MPI_REPLACE && (!own || own->kernel_for != type.uniform->kernel_for)) {
        fail(MPI_ERR_TYPE, "the origin's data and the target's are not of one predefined type");
    }
    if (result && size > 0 && size != place.buffer.size) {
        fail(MPI_ERR_COUNT, "the origin has %zu bytes, but the target %zu", size,
             place.buffer.size);
    }
    size = result ? checked_size(place.buffer, *result) : size;
    return window.origin.access(*place.target, action, place.buffer, size, origin,
                                result ? *result : Buffer{});
}

Pending get_accumulate(Window& window, const Local& local, const Local& fetched,
                       const Remote& remote, MPI_Op op) {
    const Buffer result = fetched.buffer();
    window.origin.engine.progress.poll_now_and_then();
    return accumulate(window, local, &result, remote, op);
}

/// The request is complete at once, unless `start` returns what is still to come.
template <typename Start> void with_request(MPI_Win win, MPI_Request* request, Start start) {
    Window& window = window_of(win);
    MPI_Request& handle = REQUIRED(request);
    auto& entry = instance().requests.add(std::make_unique<RequestOps>(), as_comm(win));
    Pending pending;
    try {
        pending = start(window);
    } catch (...) {
        instance().requests.remove(entry);
        throw;
    }
    if (pending) {
        pending->request = &entry;
    } else {
        entry.complete = true;
    }
    handle = entry.handle();
}

void MPI_Put(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, MPI_Win win) {
    put(window_of(win), {origin_addr, origin_count, origin_datatype},
        {target_rank, target_disp, target_count, target_datatype});
}

void MPI_Rput(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
              int target_rank, MPI_Aint target_disp, MPI_Count target_count,
              MPI_Datatype target_datatype, MPI_Win win, MPI_Request* request) {
    with_request(win, request, [&](Window& window) {
        return put(window, {origin_addr, origin_count, origin_datatype},
                   {target_rank, target_disp, target_count, target_datatype});
    });
}

void MPI_Get(void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, MPI_Win win) {
    get(window_of(win), {origin_addr, origin_count, origin_datatype},
        {target_rank, target_disp, target_count, target_datatype});
}

void MPI_Rget(void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
              int target_rank, MPI_Aint target_disp, MPI_Count target_count,
              MPI_Datatype target_datatype, MPI_Win win, MPI_Request* request) {
    with_request(win, request, [&](Window& window) {
        return get(window, {origin_addr, origin_count, origin_datatype},
                   {target_rank, target_disp, target_count, target_datatype});
    });
}

void MPI_Accumulate(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                    int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                    MPI_Datatype target_datatype, MPI_Op op, MPI_Win win) {
    accumulate(window_of(win), {origin_addr, origin_count, origin_datatype}, nullptr,
               {target_rank, target_disp, target_count, target_datatype}, op);
}

void MPI_Raccumulate(const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                     MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request* request) {
    with_request(win, request, [&](Window& window) {
        return accumulate(window, {origin_addr, origin_count, origin_datatype}, nullptr,
                          {target_rank, target_disp, target_count, target_datatype}, op);
    });
}

void MPI_Get_accumulate(const void* origin_addr, MPI_Count origin_count,
                        MPI_Datatype origin_datatype, void* result_addr, MPI_Count result_count,
                        MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp,
                        MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                        MPI_Win win) {
    get_accumulate(window_of(win), {origin_addr, origin_count, origin_datatype},
                   {result_addr, result_count, result_datatype},
                   {target_rank, target_disp, target_count, target_datatype}, op);
}

void MPI_Rget_accumulate(const void* origin_addr, MPI_Count origin_count,
                         MPI_Datatype origin_datatype, void* result_addr, MPI_Count result_count,
                         MPI_Datatype result_datatype, int target_rank, MPI_Aint target_disp,
                         MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                         MPI_Win win, MPI_Request* request) {
    with_request(win, request, [&](Window& window) {
        return get_accumulate(window, {origin_addr, origin_count, origin_datatype},
                              {result_addr, result_count, result_datatype},
                              {target_rank, target_disp, target_count, target_datatype}, op);
    });
}

void MPI_Fetch_and_op(const void* origin_addr, void* result_addr, MPI_Datatype datatype,
                      int target_rank, MPI_Aint target_disp, MPI_Op op, MPI_Win win) {
    Window& window = window_of(win);
    const size_t size = dense_size_of(result_addr, 1, datatype);
    const Action action{op, datatype, true, true};
    if (size == 0 || (op != MPI_NO_OP && !origin_addr) ||
        (op != MPI_REPLACE && op != MPI_NO_OP && !kernel_of(action))) [[unlikely]] {
        get_accumulate(window, {origin_addr, 1, datatype}, {result_addr, 1, datatype},
                       {target_rank, target_disp, 1, datatype}, op);
    } else if (const Place place(window, {target_rank, target_disp, 1, datatype}); place.target) {
        window.origin.access_small(
            *place.target, action, {address_of(place.buffer.data), size},
            {static_cast<const std::byte*>(origin_addr), op == MPI_NO_OP ? 0 : size},
            {static_cast<std::byte*>(result_addr), size});
    }
}

void MPI_Compare_and_swap(const void* origin_addr, const void* compare_addr, void* result_addr,
                          MPI_Datatype datatype, int target_rank, MPI_Aint target_disp,
                          MPI_Win win) {
    Window& window = window_of(win);
    const Datatype& type = datatype_of(datatype);
    if (!type.is_predefined() || !(type.uniform && (type.uniform->kernel_for(MPI_BAND) ||
                                                    type.uniform->kernel_for(MPI_LAND)))) {
        fail(MPI_ERR_TYPE, "the datatype is not a predefined integer, logical or MPI_BYTE");
    }
    const MutableBytes result = buffer_of(result_addr, 1, datatype).bytes();
    std::array<std::byte, 32> both{};
    barempi::put(barempi::put(both, buffer_of(origin_addr, 1, datatype).bytes()),
                 buffer_of(compare_addr, 1, datatype).bytes());
    if (const Place place(window, {target_rank, target_disp, 1, datatype}); place.target) {
        window.origin.access_small(*place.target, {MPI_REPLACE, MPI_BYTE, true, true, true},
                                   {address_of(place.buffer.data), result.size()},
                                   std::span(both).first(2 * result.size()), result);
    }
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/rma.inc"
