// What the bindings of the collectives share. Each has one body, which serves its blocking and its
// non-blocking form, and checks all its arguments before it sends anything.
#pragma once

#include "libmpi/bindings/messages.h"
#include "libmpi/collectives/round.h"

/// `...` is an expression that uses the `round`.
#define BAREMPI_DEFINE_COLLECTIVE(blocking, immediate, kind, parameters, ...)                      \
    BAREMPI_DEFINE(int, blocking, (parameters, MPI_Comm comm)) {                                   \
        return collective(__func__, comm, Kind::kind, [&](Round& round) { __VA_ARGS__; });         \
    }                                                                                              \
    BAREMPI_DEFINE(int, immediate, (parameters, MPI_Comm comm, MPI_Request * request)) {           \
        return start_collective(__func__, comm, Kind::kind, request,                               \
                                [&](Round& round) { __VA_ARGS__; });                               \
    }

namespace barempi::mpi {

using collectives::Blocks;
using collectives::Kind;
using collectives::Round;

template <typename Body>
[[gnu::always_inline]] inline int collective(const char* function, MPI_Comm comm, Kind kind,
                                             Body body) {
    return guarded(function, comm, [&] {
        Round round(communicator_of(comm), kind, nullptr);
        body(round);
        round.finish();
        if (round.size() == 1) [[unlikely]] {
            round.communicator().engine().progress_now_and_then();
        }
        round.check();
    });
}

int start_collective(const char* function, MPI_Comm comm, Kind kind, MPI_Request* request,
                     FunctionRef<void(Round&)> body);

/// How a call describes a block for each rank. It is looked at only where the standard calls it
/// significant.
struct Spread {
    const void* base;
    int count = 0; ///< Without `counts`: of every block. They follow each other.
    MPI_Datatype type = MPI_DATATYPE_NULL;
    const int* counts = nullptr;
    const int* displacements = nullptr; ///< In extents, or with `types` in bytes.
    const MPI_Aint* offsets = nullptr;  ///< Instead of those, in bytes.
    const MPI_Datatype* types = nullptr;
    enum class Form { even, varying, typed } form = Form::even;

    static Spread varying(const void* base, const int* counts, const int* displacements,
                          MPI_Datatype type) {
        return {base, 0, type, counts, displacements, nullptr, nullptr, Form::varying};
    }
    static Spread typed(const void* base, const int* counts, const int* displacements,
                        const MPI_Datatype* types) {
        return {base, 0, MPI_DATATYPE_NULL, counts, displacements, nullptr, types, Form::typed};
    }
    static Spread typed(const void* base, const int* counts, const MPI_Aint* offsets,
                        const MPI_Datatype* types) {
        return {base, 0, MPI_DATATYPE_NULL, counts, nullptr, offsets, types, Form::typed};
    }

    Buffer block(size_t index) const;
    /// `stage` is Round::input or one of its kin.
    Blocks blocks(Round& round, size_t block_count,
                  MutableBytes (Round::*stage)(const Buffer&)) const;
};

} // namespace barempi::mpi
