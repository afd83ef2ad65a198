// Requests from a rank to the proxy, and through it to mpirun. Programs are linked against this:
// raise `layout_version` with any change to it.
#pragma once

#include "libchannel/block.h"
#include "libformats/caller.h"

namespace barempi::channel {

/// The header of each record that a rank sends on its system channel.
struct SystemRequest {
    enum class Kind : uint32_t {
        write,         ///< Writes the bytes that follow to stream `number`. No reply.
        read,          ///< Reads up to `number` bytes of standard input.
        reclaim,       ///< Asks the proxy to free what memory it can.
        out_of_memory, ///< A request for `number` KiB was refused. No reply.
        unsupported,   ///< A Linux call was refused; its name follows. No reply.
        host_call,     ///< A part of a request to mpirun follows; the last if `number` is 1.
        forgotten,     ///< libmpi has let go of the neighbour that was in slot `number`.
        make_segment,  ///< Shares `number` new bytes with the SlotSet that follows -> address, or 0
        free_segment,  ///< Frees the shared segment at address `number`.
        expose,        ///< An rma::Exposure of the window `number` follows -> 0 without memory
        count_resent,  ///< -> how many packets the job has had to send again from this node
    };

    Kind kind;
    uint32_t caller; ///< The reply repeats this, so that it finds the thread that waits for it.
    uint64_t number;
};

/// The header of each record that the proxy sends on a rank's system channel. Data follows it.
struct SystemReply {
    uint32_t caller;
    uint32_t is_last = 1; ///< 0 if further records of the same reply follow.
};

/// A reply with this caller is a notice from the proxy: the rank whose slot follows has ended, and
/// its memory is about to be freed.
constexpr uint32_t departure_notice = UINT32_MAX;
constexpr size_t largest_host_call = 272 * kib;

constexpr size_t largest_system_payload = largest_record(Half::system_size) - sizeof(SystemRequest);

/// Calls `take(part, is_last)` for pieces that each fit a record, and at least once.
template <typename Take> void in_parts(Bytes bytes, Take take) {
    do {
        const Bytes part = bytes.first(std::min(bytes.size(), largest_system_payload));
        bytes = bytes.subspan(part.size());
        take(part, bytes.empty());
    } while (!bytes.empty());
}

/// Cuts one request to mpirun into records, and calls `push(request, payload)` for each. The proxy
/// joins the records of a caller until the last, which is empty.
template <typename Push>
void write_host_call(uint32_t caller, std::initializer_list<Bytes> parts, Push push) {
    for (const Bytes part : parts) {
        in_parts(part, [&](Bytes piece, bool /*is_last*/) {
            if (!piece.empty()) {
                push(SystemRequest{SystemRequest::Kind::host_call, caller, 0}, piece);
            }
        });
    }
    push(SystemRequest{SystemRequest::Kind::host_call, caller, 1}, Bytes{});
}

} // namespace barempi::channel
