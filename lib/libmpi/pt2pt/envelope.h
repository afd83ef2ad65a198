// What a message is matched by.
#pragma once

#include <cstdint>
#include <mpi.h>

namespace barempi::mpi {

/// Keeps the messages of one communicator apart from all others. From the top, it has the process
/// that has chosen it (23 bits), that one's serial number (30), a ContextKind (3), and a byte of
/// zeros, where a packet has its kind.
using ContextId = uint64_t;

/// A communicator has one context of each kind, so that these messages never mix.
enum class ContextKind : uint64_t {
    program = 0,
    collective = 0x100,
    subgroup = 0x200,
    leaders = 0x300,
    partitioned = 0x400,
};

constexpr ContextId context_of_kind(ContextId first, ContextKind kind) {
    return first + static_cast<ContextId>(kind);
}

struct Envelope {
    ContextId context;
    int32_t source; ///< In the communicator. A receive may have wildcards here and in the tag.
    int32_t tag;

    ContextKind kind() const { return ContextKind{context & 0x700}; }
};

/// What the status of a send, or of a null request, holds.
constexpr Envelope empty_envelope{0, MPI_ANY_SOURCE, MPI_ANY_TAG};
constexpr Envelope from_nobody{0, MPI_PROC_NULL, MPI_ANY_TAG};

} // namespace barempi::mpi
