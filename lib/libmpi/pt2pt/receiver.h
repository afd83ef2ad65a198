// Takes the packets that the transport finds, matches messages with receives, and hands each packet
// to its protocol.
#pragma once

#include "libmpi/pt2pt/active_messages.h"
#include "libmpi/pt2pt/eager.h"
#include "libmpi/pt2pt/peer_table.h"

namespace barempi::mpi {

/// Takes records that are no packets of another rank's libmpi.
class RecordSink {
  public:
    virtual void take(Bytes record) noexcept = 0;

  protected:
    ~RecordSink() = default;
};

/// Hears of each message that arrives before its receive, and of that receive.
class MessageObserver {
  public:
    enum class Event : uint8_t { arrived, received };

    virtual void note(Event event, const UnexpectedMessage& message) noexcept = 0;

  protected:
    ~MessageObserver() = default;
};

/// Compares the types of messages with those of their receives, for mpirun --check.
class MatchChecker {
  public:
    virtual void take_signature(const Peer& from, const Control& control) noexcept = 0;
    virtual void check_match(const Peer& from, const Request& receive) noexcept = 0;

  protected:
    ~MatchChecker() = default;
};

class Receiver {
  public:
    Receiver(PacketWriter& writer, FlowControl& flow_control, PeerTable& peers,
             ActiveMessages& active_messages, EmergencyPool& pool, Profiler& profiler)
        : writer_(writer), flow_control_(flow_control), peers_(peers),
          active_messages_(active_messages), profiler_(profiler), state_(writer.transport.state()),
          finalized_(&pool) {}
    Receiver(const Receiver&) = delete;
    Receiver& operator=(const Receiver&) = delete;
    ~Receiver();

    void start(Request& receive) noexcept {
        if (UnexpectedMessage* message = probe(receive.peer, receive.envelope)) {
            claim(*message);
            receive_claimed(*message, receive);
        } else {
            receive.stage = Request::Stage::queued;
            matcher_.post(queues_of(receive.peer), receive);
        }
    }
    /// Unless it has matched, the receive becomes complete and cancelled.
    void cancel(Request& receive) noexcept;

    /// A null peer is any source.
    UnexpectedMessage* probe(Peer* from, const Envelope& pattern) {
        return matcher_.find_message(queues_of(from), pattern);
    }
    /// Takes a message that `probe` has found out of the matching, for `receive_claimed`.
    void claim(UnexpectedMessage& message) { matcher_.remove(message.from->queues, message); }
    void receive_claimed(UnexpectedMessage& message, Request& receive) noexcept;
    const Matcher& matcher() const { return matcher_; }

    /// Takes what is left of the peers that have finalized. It runs outside of any poll, since it
    /// changes what is polled. Returns whether it has settled with any.
    bool settle_with_finalized() noexcept;
    bool has_finalized_peers() const { return !finalized_.empty(); }
    /// Forgets which peers have finalized, since some may have begun another session.
    void expect_revivals() noexcept;

    // The PacketReceiver of transport/interface.h.
    Connection& connection_to(ProcessId process) { return peers_.at(process); }
    static bool awaits_more(const Connection& from) {
        return !static_cast<const Peer&>(from).queues.posted.list().empty();
    }
    bool take(Connection& connection, Bytes packet, bool is_covered_by_credit = false) noexcept;
    bool take_from_proxy(Connection& connection, Bytes packet) noexcept;
    void take_notice(Connection& connection, channel::Routing::Kind kind, Bytes payload) noexcept;
    void take_from_launcher(Bytes record) const noexcept { launcher->take(record); }
    void expect_departures() { writer_.backlog.is_pending = true; }

    uint64_t forgets_answered = 0;
    MessageObserver* observer = nullptr;
    MatchChecker* checker = nullptr;
    RecordSink* launcher = nullptr;
    RecordSink* classic_host = nullptr; ///< If set, it gets all that comes through the proxy.
    /// The last process whose packet had to stay in its ring for lack of memory.
    ProcessId refused_from = ProcessId::none;

  private:
    static SourceQueues* queues_of(Peer* peer) { return peer ? &peer->queues : nullptr; }

    void match(const Peer& from, Request& receive, const Envelope& envelope, size_t size) {
        receive.match(envelope, size);
        if (profiler_.is_on()) [[unlikely]] {
            profiler_.note_match(from.process, envelope.context, envelope.tag, size);
        }
        if (checker) [[unlikely]] {
            checker->check_match(from, receive);
        }
    }

    bool take_other(Peer& from, Bytes packet) noexcept;
    bool take_rts(Peer& from, const Envelope& envelope, const ReadyToSend& rts);
    void withdraw_rts(Peer& from, uint64_t send);
    bool keep(const UnexpectedMessage& message, Bytes data, bool is_covered) noexcept;

    Matcher matcher_;
    PacketWriter& writer_;
    FlowControl& flow_control_;
    PeerTable& peers_;
    ActiveMessages& active_messages_;
    Profiler& profiler_;
    channel::RankState& state_;
    std::pmr::vector<Peer*> finalized_;
};

static_assert(PacketReceiver<Receiver&, Connection>);

inline bool Receiver::take(Connection& connection, Bytes packet,
                           bool is_covered_by_credit) noexcept {
    auto& from = static_cast<Peer&>(connection);
    const auto& header = *reinterpret_cast<const PacketHeader*>(packet.data());
    const Bytes data = packet.subspan(sizeof header);
    bool is_taken = true;
    if (header.kind() != PacketKind::eager) [[unlikely]] {
        is_taken = take_other(from, packet);
    } else if (Request* receive = matcher_.take_receive(from.queues, header.eager_envelope())) {
        match(from, *receive, header.eager_envelope(), data.size());
        eager::deliver(*receive, data);
    } else {
        is_taken = keep({header.eager_envelope(), &from, true, {data.size(), 0, 0}}, data,
                        is_covered_by_credit);
    }
    if (!is_taken) [[unlikely]] {
        refused_from = from.process;
        return false;
    }
    state_.packets_taken.add();
    return true;
}

} // namespace barempi::mpi
