// RMA operations, which an origin sends to a target whose memory it cannot reach. Each is whole in
// itself, so a target keeps nothing between two, and answers an origin's in their order. The target
// is the proxy in a window between nodes, and otherwise the rank itself.
//
// Programs are linked against this: raise channel::layout_version with any change to it.
#pragma once

#include "libchannel/transfer.h"

#include <mpi.h>

namespace barempi::mpi::rma {

enum class LockType : uint8_t { none, shared, exclusive };

/// A block of a window, counted from its base.
struct Piece {
    uint64_t offset;
    uint64_t size;
};

using Pieces = std::span<const Piece>;

/// A put replaces. A get changes nothing, and fetches. The flags are bytes, since the proxy reads
/// them from a rank.
struct Action {
    MPI_Op op = MPI_NO_OP;
    MPI_Datatype element = MPI_BYTE;
    uint8_t fetches = 0;
    uint8_t is_atomic = 0;
    uint8_t compares = 0; ///< The value that must be there follows the new one.

    bool combines() const { return op != MPI_REPLACE && op != MPI_NO_OP; }
};

struct Operation {
    enum class Kind : uint8_t {
        access,  ///< Pieces follow, and then the data.
        lock,    ///< The reply comes once the lock is held.
        unlock,  ///< It is released at once.
        reply,   ///< What was fetched follows.
        refusal, ///< An access was outside the window.
        wake,    ///< A lock in shared memory has been released.
        put,     ///< A channel::Read follows, for the target's proxy. It has no reply.
    };

    Kind kind;
    uint8_t has_reply = 0; ///< It wants a reply. A refusal with this set takes the place of one.
    LockType lock_type = LockType::none;
    uint32_t piece_count = 0;
    uint64_t window = 0;  ///< The context of its communicator.
    uint64_t replies = 0; ///< The address of the origin's Replies.
    Action action{};

    Operation answer(Kind as) const {
        return {.kind = as, .has_reply = has_reply, .replies = replies};
    }
};

/// What a rank tells its proxy about its part of a window.
struct Exposure {
    enum class Change : uint64_t {
        open,   ///< `address` is its base.
        attach, ///< For these two, `address` counts from there.
        detach,
        close,
    };

    Change change;
    uint64_t address = 0;
    uint64_t size = 0;
};

} // namespace barempi::mpi::rma
