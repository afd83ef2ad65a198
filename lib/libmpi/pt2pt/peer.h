// All that this rank keeps about one other process.
#pragma once

#include "libmpi/base/emergency_pool.h"
#include "libmpi/pt2pt/matching.h"
#include "libmpi/transport/transport.h"

#include <list>

namespace barempi::mpi {

/// The copy of an active message that has found no room.
struct QueuedActiveMessage {
    std::pmr::vector<std::byte> bytes;
};

struct Peer : Connection {
    /// How far this rank is in finding out whether the peer has finalized. The answer to an
    /// `outdated` question may be about a time before the peer's latest session.
    enum class Watch : uint8_t { none, due, asked, outdated, finalized };

    Peer(ProcessId id, EmergencyPool& pool)
        : Connection{id}, controls(&pool), reads(&pool), active_messages(&pool) {}

    /// Messages shorter than this are sent eagerly. It is 0 while the peer throttles this rank.
    size_t eager_limit = 0;
    /// The same for the fast path, but also 0 if the profiler has to see every send.
    size_t fast_path_limit = 0;
    SourceQueues queues{};

    // What waits for room in the transport.
    RequestQueue sends{};
    std::pmr::list<Control> controls;
    std::pmr::list<channel::Read> reads;
    std::pmr::list<QueuedActiveMessage> active_messages;
    bool is_blocked = false; ///< It is in the Backlog.
    bool sends_go_first = true;
    bool credit_is_due = false;
    Watch watch = Watch::none;
    ListHook<Peer> in_backlog{};

    // This rank as the peer's sender.
    size_t window_left = channel::remote_window;
    size_t eager_credit_left = 0;
    bool has_requested_credit = false;
    RequestQueue cancelling{};
    uint64_t offers = 0;

    // This rank as the peer's receiver.
    size_t eager_credit_granted = 0;
    Credit owed{};
    bool is_expected = false; ///< The proxy may hold an expectation of one of its messages.

    bool has_waiting() const {
        return !sends.empty() || !controls.empty() || !reads.empty() || !active_messages.empty() ||
               credit_is_due || watch == Watch::due;
    }
};

} // namespace barempi::mpi
