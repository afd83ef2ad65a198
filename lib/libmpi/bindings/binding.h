// What every binding is made of: its two names, its way to the error handler, and argument checks.
#pragma once

#include "libmpi/datatype.h"
#include "libmpi/runtime.h"

/// Defines PMPI_name, with MPI_name as a weak alias that a profiling library can replace.
#define BAREMPI_DEFINE(type, name, parameters)                                                     \
    extern "C" [[gnu::weak, gnu::alias("PMPI_" #name)]] type MPI_##name parameters;                \
    extern "C" type PMPI_##name parameters

namespace barempi::mpi {

/// Calls a communicator's error handler, and returns the code if that returns.
int raise_error(const char* function, MPI_Comm comm, const Error& error);
/// The exception being handled, as an Error.
Error current_error();

/// Runs a binding's body. An error goes to the handler of `comm`, which the body may change.
/// Give it `__func__`.
template <typename Body>
[[gnu::always_inline]] inline int guarded(const char* function, const MPI_Comm& comm, Body body) {
    Error error;
    try {
        body();
        return MPI_SUCCESS;
    } catch (...) {
        error = current_error();
    }
    return raise_error(function, comm, error); // Outside the catch: a handler may longjmp.
}

[[noreturn]] void fail_for_phase();

inline Runtime& runtime() {
    if (!active_runtime) [[unlikely]] {
        fail_for_phase();
    }
    return *active_runtime;
}

inline Communicator& communicator_of(MPI_Comm comm) {
    Runtime& state = runtime();
    if (comm == MPI_COMM_WORLD) [[likely]] {
        return state.world;
    }
    if (comm != MPI_COMM_SELF) {
        fail(MPI_ERR_COMM, comm == MPI_COMM_NULL ? "the communicator is MPI_COMM_NULL"
                                                 : "the communicator is not one");
    }
    return state.self;
}

template <typename T> T& required(T* pointer, const char* name) {
    if (!pointer) [[unlikely]] {
        fail(MPI_ERR_ARG, "%s is a null pointer", name);
    }
    return *pointer;
}

inline size_t checked_count(int count) {
    if (count < 0) [[unlikely]] {
        fail(MPI_ERR_COUNT, "the count %d is negative", count);
    }
    return count;
}

/// Where MPI_IN_PLACE is allowed, the caller has dealt with it.
inline MutableBytes buffer_of(const void* buffer, size_t size) {
    if (address_of(buffer) <= address_of(MPI_IN_PLACE) && size > 0) [[unlikely]] {
        fail(MPI_ERR_BUFFER,
             buffer ? "MPI_IN_PLACE is not allowed for this buffer" : "a buffer is a null pointer");
    }
    return {static_cast<std::byte*>(const_cast<void*>(buffer)), size};
}

inline MutableBytes buffer_of(const void* buffer, int count, MPI_Datatype datatype) {
    return buffer_of(buffer, checked_count(count) * datatype_of(datatype).extent);
}

inline int checked_root(const Communicator& communicator, int root) {
    if (!communicator.has_rank(root)) {
        fail(MPI_ERR_ROOT, "the root %d is not among the communicator's %d ranks", root,
             communicator.size());
    }
    return root;
}

/// Leaves MPI_ERROR alone, as the standard asks of all calls but those that complete several.
inline void set_status(MPI_Status* status, const Envelope& envelope, uint64_t size) {
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = envelope.source;
        status->MPI_TAG = envelope.tag;
        __builtin_memcpy(status->MPI_internal, &size, sizeof size);
    }
}

[[noreturn]] void fail_for_truncation(const Request& receive, int code = MPI_ERR_TRUNCATE);

inline void finish_receive(const Request& receive, MPI_Status* status) {
    set_status(status, receive.envelope, receive.received());
    if (receive.truncated()) [[unlikely]] {
        fail_for_truncation(receive);
    }
}

} // namespace barempi::mpi
