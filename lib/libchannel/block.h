// The memory that a rank shares with its proxy and with the other ranks on its node.
//
// Programs are linked against this layout: raise `layout_version` with any change to it.
#pragma once

#include "libchannel/doorbell.h"
#include "libchannel/memory_channel.h"
#include "libchannel/rank_state.h"
#include "libchannel/shared_copy.h"
#include "libchannel/transfer.h"
#include "libformats/debug.h"
#include "libplatform/conventions.h"

namespace barempi::channel {

constexpr uint32_t layout_version = 12;

/// A slot is a rank's index on its node. It selects the rank's doorbell, its rings and its alias.
constexpr unsigned max_slots = formats::most_ranks_per_node;
static_assert(max_slots <= sys::alias_slots);
/// The source number with which the proxy rings a rank's doorbell. Other ranks use their slots.
constexpr unsigned proxy_source = max_slots;

/// The cores that a process may use.
struct Cores {
    uint32_t first = 0;
    uint32_t count = 1;

    /// The core of the process's first thread, which is as far as possible from the servers on core
    /// 0.
    uint32_t main() const { return first + count - 1; }
};

/// What the proxy tells a rank before it starts.
struct RankFacts {
    uint32_t version; ///< This stays the first field, so that a mismatch can be detected.
    uint32_t slot;
    Cores cores;
    uint32_t node;
    formats::World world;
    uint32_t peer_ring_size;
    uint32_t classic;          ///< Not 0 if rank 0 is a FreeNOS host program.
    uint32_t overcommits;      ///< Not 0 if all its memory is mapped on the first touch.
    uint32_t proxy_moves_data; ///< Not 0 if it serves transfer.h, and windows between nodes.
    formats::debug::Mode debug_mode;
    Nanoseconds spin_ns;
    Nanoseconds boot_time;  ///< The node's clock read 0 this long after 1970.
    uint64_t doorbell_page; ///< The address of the job's DoorbellPage.
    std::array<char, 64> node_name;
    /// The proxy updates this as ranks start and end.
    std::array<std::atomic<formats::ProcessId>, max_slots> process_in_slot;
    std::array<uint8_t, formats::most_ranks_per_world> node_of_rank; ///< In its world.
};

/// A rank and its proxy have two pairs of channels, one for MPI and one for system calls. A Half
/// holds all that one side writes of them.
struct alignas(sys::page_size) Half {
    /// This ring is large, because a rank that shares the proxy's core has to yield to the proxy
    /// each time that the ring is full.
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

/// A rank's channel block, which is physically contiguous. The rank can write only `from_rank` and
/// what follows it.
struct Block {
    static constexpr size_t linux_size = 48 * kib;

    alignas(sys::page_size) RankFacts facts;
    Half from_proxy;
    Half from_rank;
    RankState state;
    alignas(cache_line) std::array<std::byte, linux_size> for_linux; ///< What its processes share.
};

constexpr size_t block_read_only_size = offsetof(Block, from_rank);

/// A spin lock that makes accumulates atomic in all of one rank's windows, whatever their type and
/// size. A rank or the proxy holds it for one batch.
class alignas(cache_line) UpdateLock {
  public:
    /// Acquire: pairs with `unlock`.
    [[nodiscard]] bool try_lock() { return is_held_.exchange(1, std::memory_order_acquire) == 0; }
    void unlock() { is_held_.store(0, std::memory_order_release); }

  private:
    std::atomic<uint32_t> is_held_{};
};

/// The doorbells of a job on one node: the only memory that several of its processes write.
struct alignas(sys::page_size) DoorbellPage {
    Doorbell proxy; ///< Each rank rings this with its slot as the source.
    std::array<Doorbell, max_slots> mpi;
    /// The proxy adds one whenever it has read or written that rank's system channels. Unlike a
    /// doorbell, it lets any number of threads sleep on it.
    std::array<std::atomic<uint32_t>, max_slots> system_news;
    /// Not 0 once the rank's Outbox can be read. With --native it is the Linux process id.
    std::array<std::atomic<uint32_t>, max_slots> joined;
    std::array<UpdateLock, max_slots> updates;
    std::array<SharedCopy, max_slots> copies; ///< Only for --native.
};

/// A rank's rings to the others on its node lie in its own memory, which they can only read. Memory
/// for a ring is taken when it is first used.
struct alignas(sys::page_size) Outbox {
    static constexpr size_t largest_ring = 64 * kib;
    /// The distance between rings is not a power of two, so that equal positions in different rings
    /// do not compete for cache and TLB sets.
    static constexpr size_t ring_stride = largest_ring + 3 * sys::page_size;

    /// How far this rank has read that slot's ring.
    std::array<Feedback, max_slots> feedback;
    std::array<std::atomic<bool>, max_slots> opened; ///< Whether the ring to that slot exists.

    static constexpr size_t ring_offset(unsigned slot) {
        return sizeof(Outbox) + slot * ring_stride;
    }
    static constexpr size_t full_size() { return ring_offset(max_slots); }
};

/// A node's rings grow with the square of its ranks, so many ranks get smaller ones.
constexpr size_t peer_ring_size(size_t ranks) {
    return Outbox::largest_ring / (ranks <= 16 ? 1 : ranks <= 48 ? 2 : 4);
}

/// The header of each record on the MPI channels. The proxy carries the rest of the record, unread,
/// to `process`. When it arrives there, `process` names the sender instead. If `process` is
/// `launcher`, a SystemRequest or a SystemReply follows.
struct Routing {
    enum class Kind : uint32_t {
        packet,
        watch, ///< The rank asks to be told when that process has finalized.
        /// The answer to `watch`. It follows all that the process has sent through the proxy.
        gone,
        rma,       ///< An RMA operation, for that process's proxy (libmpi/rma/operation.h).
        rma_reply, ///< That proxy's answer.
        // transfer.h has the rest.
        offer,  ///< A packet with an Offer that has a number. It arrives as a `packet`.
        read,   ///< A Read, of that process's offer.
        expect, ///< An Expectation, of that process's message.
        /// Withdraws all expectations. It comes back behind each offer that one of them has
        /// matched.
        forget,
        done, ///< A transfer is over. Its `send` or its `receive` follows.
        pull, ///< These two pass only between proxies.
        data,
    };

    formats::ProcessId process;
    Kind kind = Kind::packet;
};

/// How many bytes of records one process may have on their way to another through proxies.
constexpr size_t remote_window = mib;

using SlotSet = std::array<uint8_t, max_slots>;
/// How many pieces of memory the ranks of a job on one node may share, for their windows.
constexpr size_t most_segments = 1024;

} // namespace barempi::channel
