// What the bindings of the collectives share.
#pragma once

#include "libmpi/bindings/binding.h"
#include "libmpi/collectives/round.h"

namespace barempi::mpi {

/// Runs `body(round, communicator)`, which checks all its arguments before it sends anything.
template <typename Body>
[[gnu::always_inline]] inline int collective(const char* function, MPI_Comm comm,
                                             collectives::Kind kind, Body body) {
    return guarded(function, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        collectives::Round round(communicator, kind);
        body(round, communicator);
        round.finish();
    });
}

/// Where one rank's block lies in a buffer, in bytes.
struct BlockPlace {
    ptrdiff_t offset;
    size_t size;
};

/// A block for each rank, at `place(rank)`.
template <typename Place>
collectives::Blocks blocks_of(const collectives::Round& round, const void* buffer, Place place) {
    collectives::Blocks blocks(round.size());
    for (int rank = 0; rank < round.size(); rank++) {
        const auto [offset, size] = place(rank);
        if (size > 0) {
            blocks[rank] = {buffer_of(buffer, size).data() + offset, size};
        }
    }
    return blocks;
}

inline collectives::Blocks even_blocks(const collectives::Round& round, const void* buffer,
                                       int count, MPI_Datatype datatype) {
    const size_t size = buffer_of(buffer, count, datatype).size();
    return blocks_of(round, buffer, [&](int rank) {
        return BlockPlace{static_cast<ptrdiff_t>(rank * size), size};
    });
}

} // namespace barempi::mpi
