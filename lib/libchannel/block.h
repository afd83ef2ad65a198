// The memory that a rank shares with its proxy and with the other ranks on its node.
//
// Programs are linked against this layout: raise `layout_version` with any change to it.
#pragma once

#include "libchannel/doorbell.h"
#include "libchannel/memory_channel.h"
#include "libchannel/rank_state.h"
#include "libsys/abi.h"

namespace barempi::channel {

constexpr uint32_t layout_version = 7;

/// A rank's place on its node: the index of its doorbells, its rings and its alias.
constexpr unsigned max_slots = sys::alias_slots;
/// At a rank's doorbell the other ranks ring as their slots, and the proxy as this.
constexpr unsigned proxy_source = max_slots;

/// The cores that a process may use.
struct Cores {
    uint32_t first = 0;
    uint32_t count = 1;

    /// Its first thread runs here, as far as it can be from the servers on core 0.
    uint32_t main() const { return first + count - 1; }
};

/// A process's MPI_COMM_WORLD, whose ranks have ids in a row.
struct World {
    ProcessId first{};
    ProcessId parent = ProcessId::none; ///< The root of the spawn that made it.
    uint32_t tag = 0;                   ///< For its first messages to that.
    uint32_t program = 0;               ///< Which of the world's programs this process runs.
    uint32_t universe_size = 1;
};

/// What the proxy tells a rank before it starts.
struct RankFacts {
    uint32_t version; ///< First in every layout.
    uint32_t slot;
    Cores cores;
    uint32_t node;
    World world;
    uint32_t peer_ring_size;
    uint32_t classic; ///< Rank 0 is a FreeNOS host program.
    Nanoseconds spin_ns;
    Nanoseconds boot_time; ///< The node's clock read 0 this long after 1970.
    uint64_t board;        ///< The address of the job's Board.
    std::array<char, 64> node_name;
    std::array<std::atomic<ProcessId>, max_slots>
        process_in_slot; ///< It changes as ranks come and go.
};

/// One side's half of both channel pairs: all that this side writes.
struct alignas(sys::page_size) Half {
    /// A rank that shares the proxy's core has to give way to it each time that this is full.
    static constexpr size_t mpi_size = 256 * kib;
    static constexpr size_t system_size = 32 * kib;

    std::array<std::byte, mpi_size> mpi_data;
    std::array<std::byte, system_size> system_data;
    Feedback mpi_feedback;
    Feedback system_feedback;
};

/// One side's two ends of a channel pair.
struct Endpoint {
    Producer out;
    Consumer in;
};

inline Endpoint mpi_endpoint(Half& own, const Half& other) {
    return {{own.mpi_data, other.mpi_feedback}, {other.mpi_data, own.mpi_feedback}};
}

inline Endpoint system_endpoint(Half& own, const Half& other) {
    return {{own.system_data, other.system_feedback}, {other.system_data, own.system_feedback}};
}

/// A rank's channel block, physically contiguous. The rank has it read-only up to `from_rank`.
struct Block {
    alignas(sys::page_size) RankFacts facts;
    Half from_proxy;
    Half from_rank;
    RankState state;
};

constexpr size_t block_read_only_size = offsetof(Block, from_rank);

/// The doorbells of a job on one node: the only memory that several of its processes write.
struct alignas(sys::page_size) Board {
    Doorbell proxy; ///< Ranks ring as their slots.
    std::array<Doorbell, max_slots> mpi;
    /// Counts what the proxy does to a system pair. Any number of threads can sleep on it.
    std::array<std::atomic<uint32_t>, max_slots> system_news;
    /// Not 0 once the rank's Outbox can be read. With --native it is the Linux process id.
    std::array<std::atomic<uint32_t>, max_slots> joined;
};

/// A rank's rings to the others on its node lie in its own memory, which they can only read. Memory
/// for a ring is taken when it is first used.
struct alignas(sys::page_size) Outbox {
    static constexpr size_t largest_ring = 64 * kib;
    /// Not a power of two, so that rings in the same state do not compete for cache and TLB sets.
    static constexpr size_t ring_stride = largest_ring + 3 * sys::page_size;

    std::array<Feedback, max_slots> feedback;        ///< For the ring from that slot.
    std::array<std::atomic<bool>, max_slots> opened; ///< The ring to that slot exists.

    static constexpr size_t ring_offset(unsigned slot) {
        return sizeof(Outbox) + slot * ring_stride;
    }
    static constexpr size_t full_size() { return ring_offset(max_slots); }
};

/// A node's rings grow with the square of its ranks, so many ranks get smaller ones.
constexpr size_t peer_ring_size(size_t ranks) {
    return Outbox::largest_ring / (ranks <= 16 ? 1 : ranks <= 48 ? 2 : 4);
}

/// Starts each record of the MPI pair. The proxy carries the rest to that process, unread, and
/// there this names the sender. With `launcher`, a SystemRequest or a SystemReply follows.
struct Routing {
    enum class Kind : uint32_t {
        packet,
        watch, ///< From a rank: it wants to hear when that process has finalized.
        gone,  ///< To that rank, after all that the process has sent it through the proxy.
    };

    ProcessId process;
    Kind kind = Kind::packet;
};

/// How many bytes of records one process may have on their way to another through proxies.
constexpr size_t remote_window = mib;

using SlotSet = std::array<uint8_t, max_slots>;
/// How many pieces of memory the ranks of a job on one node may share, for their windows.
constexpr size_t most_segments = 1024;

/// Starts each record of the system pair, from rank to proxy.
struct SystemRequest {
    enum class Kind : uint32_t {
        write,         ///< To stream `number`; the bytes follow. No reply.
        read,          ///< Up to `number` bytes of standard input.
        reclaim,       ///< Asks the proxy to free what memory it can.
        out_of_memory, ///< A request for `number` KiB was refused. No reply.
        unsupported,   ///< A Linux call was refused; its name follows. No reply.
        host_call,     ///< A part of a request to mpirun follows; the last if `number` is 1.
        forgotten,     ///< libmpi has let go of the neighbour that was in slot `number`.
        make_segment,  ///< Of `number` bytes, for the SlotSet that follows -> its address, or 0
        free_segment,  ///< At address `number`.
    };

    Kind kind;
    uint32_t caller; ///< The reply names it.
    uint64_t number;
};

/// Starts each record of the system pair, from proxy to rank. Data follows.
struct SystemReply {
    uint32_t caller;
    uint32_t is_last = 1; ///< Of the parts of one reply.
};

/// Set in the callers that are libmpi's. Their replies come over the MPI pair.
constexpr uint32_t launcher_caller = 1U << 31;
/// As a caller: the neighbour whose slot follows has ended, and its memory is to be freed.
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

} // namespace barempi::channel
