// Puts, gets and accumulates. Each checks all that it can before anything moves.
#include "libmpi/bindings/messages.h"
#include "libmpi/bindings/windows.h"

namespace barempi::mpi {
namespace {

using one_sided::Action;
using one_sided::Target;
using Pending = std::shared_ptr<one_sided::Arrival>;

#define TARGET target_rank, target_disp, target_count, target_datatype
#define ORIGIN origin_addr, origin_count, origin_datatype

/// Where in which window. Its buffer counts from that window's base.
struct Place {
    [[gnu::always_inline]] Place(Window& window, BAREMPI_TARGET)
        : target(target_of(window, target_rank)) {
        if (const size_t unit = dense_size_of(target_count, target_datatype); unit != 0)
            [[likely]] {
            buffer.size = unit * target_count;
            high_ = static_cast<int64_t>(buffer.size);
        } else {
            measure(checked_count(target_count), committed_datatype_of(target_datatype));
        }
        if (target) [[likely]] {
            const uint64_t offset = window.admit(*target, target_disp, low_, high_);
            buffer.data = pointer_to(address_of(buffer.data) + offset);
        }
    }

    /// Null unless a plain copy between it and `other` will do.
    std::byte* memory_for(const Buffer& other) const {
        return target->guard && !buffer.layout && !other.layout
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

[[gnu::always_inline]] inline Pending put(Window& window, const BAREMPI_ORIGIN, BAREMPI_TARGET) {
    const Buffer origin = buffer_of(ORIGIN);
    if (const Place place(window, TARGET); place.target) [[likely]] {
        const size_t size = checked_size(origin, place.buffer);
        if (std::byte* memory = place.memory_for(origin)) [[likely]] {
            sys::copy(memory, origin.data, size);
        } else {
            window.access(*place.target, {MPI_REPLACE}, place.buffer, size, origin, {});
        }
    }
    return nullptr;
}

[[gnu::always_inline]] inline Pending get(Window& window, BAREMPI_ORIGIN, BAREMPI_TARGET) {
    const Buffer result = buffer_of(ORIGIN);
    window.communicator->engine().progress_now_and_then();
    if (const Place place(window, TARGET); place.target) [[likely]] {
        const size_t size = checked_size(place.buffer, result);
        if (const std::byte* memory = place.memory_for(result)) [[likely]] {
            sys::copy(result.data, memory, size);
        } else {
            return window.access(*place.target, {.fetches = true}, place.buffer, size, {}, result);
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
        !(type.uniform && action.kernel())) {
        fail(MPI_ERR_OP, "the operation is not a predefined one that is defined on %s",
             type.uniform ? type.uniform->name.c_str() : "a datatype of several kinds");
    }
    return action;
}

Pending accumulate(Window& window, const BAREMPI_ORIGIN, const Buffer* result, BAREMPI_TARGET,
                   MPI_Op op) {
    const Buffer origin = op == MPI_NO_OP ? Buffer{} : buffer_of(ORIGIN);
    const Datatype& type = committed_datatype_of(target_datatype);
    Action action = atomic_action(op, type, result != nullptr);
    const Place place(window, TARGET);
    if (!place.target) {
        return nullptr;
    }
    size_t size = checked_size(origin, place.buffer);
    if (size == 0) {
        action.op = MPI_NO_OP;
    } else if (const Datatype* own = datatype_of(origin_datatype).uniform;
               op != MPI_REPLACE && (!own || own->kernel_for != type.uniform->kernel_for)) {
        fail(MPI_ERR_TYPE, "the origin's data and the target's are not of one predefined type");
    }
    if (result && size > 0 && size != place.buffer.size) {
        fail(MPI_ERR_COUNT, "the origin has %zu bytes, but the target %zu", size,
             place.buffer.size);
    }
    size = result ? checked_size(place.buffer, *result) : size;
    return window.access(*place.target, action, place.buffer, size, origin,
                         result ? *result : Buffer{});
}

Pending fetch(Window& window, BAREMPI_GET_ACCUMULATE) {
    const Buffer result = buffer_of(result_addr, result_count, result_datatype);
    window.communicator->engine().progress_now_and_then();
    return accumulate(window, ORIGIN, &result, TARGET, op);
}

/// The origin's data has been copied when `start` returns, so only what is fetched keeps it open.
template <typename Start>
int with_request(const char* function, MPI_Win win, MPI_Request* request, Start start) {
    return on_window(function, win, [&](Window& window) {
        MPI_Request& handle = REQUIRED(request);
        Operations::Entry& operation = new_request(std::make_unique<Task>(), as_comm(win));
        Pending pending;
        try {
            pending = start(window);
        } catch (...) {
            runtime().remove(operation);
            throw;
        }
        if (pending) {
            pending->request = &operation.request;
        } else {
            operation.request.complete = true;
        }
        handle = operation.handle();
    });
}

} // namespace
} // namespace barempi::mpi

using namespace barempi;
using namespace barempi::mpi;

/// `...` is an expression that uses the `window`.
#define BAREMPI_DEFINE_ACCESS(plain, requested, parameters, ...)                                   \
    BAREMPI_DEFINE(int, plain, (parameters, MPI_Win win)) {                                        \
        return on_window(__func__, win, [&](Window& window) { __VA_ARGS__; });                     \
    }                                                                                              \
    BAREMPI_DEFINE(int, requested, (parameters, MPI_Win win, MPI_Request * request)) {             \
        return with_request(__func__, win, request, [&](Window& window) { return __VA_ARGS__; });  \
    }
BAREMPI_DEFINE_ACCESS(Put, Rput, BAREMPI_PUT, put(window, ORIGIN, TARGET))
BAREMPI_DEFINE_ACCESS(Get, Rget, BAREMPI_GET, get(window, ORIGIN, TARGET))
BAREMPI_DEFINE_ACCESS(Accumulate, Raccumulate, BAREMPI_ACCUMULATE,
                      accumulate(window, ORIGIN, nullptr, TARGET, op))
BAREMPI_DEFINE_ACCESS(Get_accumulate, Rget_accumulate, BAREMPI_GET_ACCUMULATE,
                      fetch(window, ORIGIN, result_addr, result_count, result_datatype, TARGET, op))

BAREMPI_DEFINE(int, Fetch_and_op,
               (const void* origin_addr, void* result_addr, MPI_Datatype datatype, int target_rank,
                MPI_Aint target_disp, MPI_Op op, MPI_Win win)) {
    return on_window(__func__, win, [&](Window& window) {
        const size_t size = dense_size_of(result_addr, 1, datatype);
        const Action action{op, datatype, true, true};
        if (size == 0 || (op != MPI_NO_OP && !origin_addr) ||
            (op != MPI_REPLACE && op != MPI_NO_OP && !action.kernel())) [[unlikely]] {
            fetch(window, origin_addr, 1, datatype, result_addr, 1, datatype, target_rank,
                  target_disp, 1, datatype, op);
        } else if (const Place place(window, target_rank, target_disp, 1, datatype); place.target) {
            window.access_small(
                *place.target, action, {address_of(place.buffer.data), size},
                {static_cast<const std::byte*>(origin_addr), op == MPI_NO_OP ? 0 : size},
                {static_cast<std::byte*>(result_addr), size});
        }
    });
}

BAREMPI_DEFINE(int, Compare_and_swap,
               (const void* origin_addr, const void* compare_addr, void* result_addr,
                MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win)) {
    return on_window(__func__, win, [&](Window& window) {
        const Datatype& type = datatype_of(datatype);
        if (!type.is_predefined() || !(type.uniform && (type.uniform->kernel_for(MPI_BAND) ||
                                                        type.uniform->kernel_for(MPI_LAND)))) {
            fail(MPI_ERR_TYPE, "the datatype is not a predefined integer, logical or MPI_BYTE");
        }
        const MutableBytes result = buffer_of(result_addr, 1, datatype).bytes();
        std::array<std::byte, 32> both{};
        barempi::put(barempi::put(both, buffer_of(origin_addr, 1, datatype).bytes()),
                     buffer_of(compare_addr, 1, datatype).bytes());
        if (const Place place(window, target_rank, target_disp, 1, datatype); place.target) {
            window.access_small(*place.target, {MPI_REPLACE, MPI_BYTE, true, true, true},
                                {address_of(place.buffer.data), result.size()},
                                std::span(both).first(2 * result.size()), result);
        }
    });
}
