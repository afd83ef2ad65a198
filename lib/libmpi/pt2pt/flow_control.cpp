#include "libmpi/pt2pt/flow_control.h"

#include <cassert>

namespace barempi::mpi {
namespace {

/// The ranks of a world that are on different nodes grant each other this without a word. In a
/// world so large that a share would hold no message, each sender has to ask.
size_t first_credit(const ProcessInfo& self) {
    const size_t share = std::min(mib / self.world_size, 256 * kib);
    return share < kib ? 0 : share;
}

size_t total_first_credit(const ProcessInfo& self) {
    return first_credit(self) *
           (self.node_of_rank.size() - std::ranges::count(self.node_of_rank, self.node));
}

} // namespace

/// The more ranks share the node, the smaller their rings are, and the less each sets aside.
FlowControl::FlowControl(PacketWriter& writer, EmergencyPool& pool, bool allows_fast_path)
    : writer_(writer), allows_fast_path_(allows_fast_path),
      store_(pool, total_first_credit(writer.transport.self()), 64 * writer.transport.ring_size()),
      throttled_(&pool) {}

void FlowControl::open(Peer& peer) const {
    const ProcessInfo& self = writer_.transport.self();
    const uint32_t rank = self.world_rank_of(peer.process);
    if (rank < self.node_of_rank.size() && self.node_of_rank[rank] != self.node) {
        peer.eager_credit_granted = peer.eager_credit_left = first_credit(self);
    }
    allow_eager(peer, true);
}

/// Beyond these sizes, another copy of the message costs more than the round trip of a rendezvous.
void FlowControl::allow_eager(Peer& peer, bool is_allowed) const {
    const size_t largest =
        std::min(writer_.largest_payload(peer), peer.is_local ? 8 * kib : largest_remote_eager);
    peer.eager_limit = is_allowed ? largest + 1 : 0;
    peer.fast_path_limit = allows_fast_path_ ? peer.eager_limit : 0;
}

void FlowControl::request_credit(Peer& to, size_t cost) {
    if (!std::exchange(to.has_requested_credit, true)) {
        writer_.send_control(to, {.header = {PacketKind::credit_request, {}}, .size = cost});
        writer_.watch(to);
    }
}

void FlowControl::take_credit(Peer& from, const Credit& credit) {
    from.window_left += credit.window;
    assert(from.window_left <= channel::remote_window);
    from.eager_credit_left += credit.eager;
    from.has_requested_credit &= !credit.answers_request;
    allow_eager(from, !credit.throttles);
    if (Request* next = from.sends.first();
        credit.refused != 0 && next && UnexpectedStore::cost(next->capacity) >= credit.refused) {
        next->synchronous = true; // Its data stays here until its receive is posted.
    }
}

void FlowControl::count_arrival(Peer& from, PacketKind kind, size_t packet_size) {
    if (kind != PacketKind::credit) {
        from.owed.window += PacketWriter::window_cost(packet_size);
    }
    if (kind == PacketKind::eager) {
        from.owed.eager += UnexpectedStore::cost(packet_size - sizeof(PacketHeader));
    }
    if (from.owed.window >= channel::remote_window / 4 ||
        from.owed.eager > from.eager_credit_granted / 2) {
        send_credit(from);
    }
}

void FlowControl::answer_credit_request(Peer& from, size_t cost) {
    const size_t before = from.eager_credit_granted;
    from.eager_credit_granted = store_.raise_credit(before, cost);
    from.owed.eager += from.eager_credit_granted - before;
    from.owed.refused = from.eager_credit_granted < cost ? cost : 0;
    from.owed.answers_request = true;
    send_credit(from);
}

void FlowControl::send_credit(Peer& to) {
    if (!try_send_credit(to)) {
        to.credit_is_due = true;
        writer_.backlog.block(to);
    }
}

/// Credit is outside the window, or two ranks that had used up theirs could never renew them.
bool FlowControl::try_send_credit(Peer& to) {
    std::byte* packet = writer_.transport.reserve(to, sizeof to.owed);
    if (packet) {
        *reinterpret_cast<Credit*>(packet) =
            std::exchange(to.owed, {.throttles = to.owed.throttles});
        writer_.transport.commit(to, sizeof to.owed);
        to.credit_is_due = false;
    }
    return packet != nullptr;
}

UnexpectedMessage* FlowControl::keep(const UnexpectedMessage& message, Bytes data,
                                     bool is_covered) noexcept {
    UnexpectedMessage* kept = store_.keep(message, data, is_covered);
    if (Peer& from = *message.from;
        kept && store_.is_full() && !std::exchange(from.owed.throttles, true)) {
        throttled_.push_back(&from);
        send_credit(from);
    }
    return kept;
}

void FlowControl::discard(UnexpectedMessage& message) noexcept {
    store_.discard(message);
    for (; !throttled_.empty() && store_.has_room_again(); throttled_.pop_back()) {
        throttled_.back()->owed.throttles = false;
        send_credit(*throttled_.back());
    }
}

} // namespace barempi::mpi
