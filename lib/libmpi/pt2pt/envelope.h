// What a message is matched by.
#pragma once

#include <cstdint>
#include <mpi.h>

namespace barempi::mpi {

/// A communicator has one context of each kind, in a row, so that these messages never mix.
enum class ContextKind : uint32_t { program, collective, subgroup, leaders, count };

struct Envelope {
    uint32_t context;
    int32_t source; ///< In the communicator. A receive may have wildcards here and in the tag.
    int32_t tag;

    ContextKind kind() const {
        return ContextKind{context % static_cast<uint32_t>(ContextKind::count)};
    }
};

/// What the status of a send, or of a null request, holds.
constexpr Envelope empty_envelope{0, MPI_ANY_SOURCE, MPI_ANY_TAG};

} // namespace barempi::mpi
