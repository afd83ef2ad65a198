// Keeps senders from overrunning a receiver, by three means.
//
// - The *window* bounds the bytes that are on their way to one process through the proxies. So a
//   rank that takes no packets holds up nobody but those who send to it.
// - *Eager credit* bounds the eager messages among those. The receiver has set memory aside for
//   them, because one that it could not keep would hold up all behind it in the proxy's ring.
// - A *throttle* turns eager messages off, also on a node, while too many are unexpected.
#pragma once

#include "libmpi/pt2pt/packet_writer.h"
#include "libmpi/pt2pt/unexpected_store.h"

namespace barempi::mpi {

class FlowControl {
  public:
    static constexpr size_t largest_remote_eager = 16 * kib;

    FlowControl(PacketWriter& writer, EmergencyPool& pool, bool allows_fast_path);

    /// Gives a new peer the credit and the limits that both sides assume from the start.
    void open(Peer& peer) const;

    // The sender's side.

    /// What an eager message to that peer takes of its credit. One that has finalized keeps none.
    size_t eager_cost(Peer& to, size_t size) {
        return writer_.transport.is_direct(to) || to.watch == Peer::Watch::finalized
                   ? 0
                   : UnexpectedStore::cost(size);
    }
    /// Asks for enough credit for that cost, unless an answer is still to come.
    void request_credit(Peer& to, size_t cost);
    void take_credit(Peer& from, const Credit& credit);

    // The receiver's side.

    /// Accounts for a packet that has come through the proxies, and renews credit when that is due.
    void count_arrival(Peer& from, PacketKind kind, size_t packet_size);
    void answer_credit_request(Peer& from, size_t cost);
    /// Returns whether the credit that was due has found room.
    bool try_send_credit(Peer& to);

    /// Stores an unexpected message, and may throttle its sender. Returns null if there is no
    /// memory, which cannot be for a message that eager credit has covered.
    UnexpectedMessage* keep(const UnexpectedMessage& message, Bytes data, bool is_covered) noexcept;
    void discard(UnexpectedMessage& message) noexcept;
    size_t unexpected_bytes() const { return store_.bytes(); }

  private:
    void allow_eager(Peer& peer, bool is_allowed) const;
    void send_credit(Peer& to);

    PacketWriter& writer_;
    bool allows_fast_path_;
    UnexpectedStore store_;
    std::pmr::vector<Peer*> throttled_;
};

} // namespace barempi::mpi
