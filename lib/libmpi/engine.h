// Sends, receives and progress: the protocol of packet.h over a Transport.
//
// Nothing here throws. Requests may live on a caller's stack, so an operation is never abandoned
// half done; if memory runs out, the job ends with a message.
#pragma once

#include "libmpi/recorder.h"
#include "libmpi/transport.h"
#include "libmpi/turns.h"
#include "libmpi/whereabouts.h"
#include "libsys/copy.h"

#include <deque>
#include <list>
#include <map>
#include <memory>

namespace barempi::mpi {

struct Peer : Route {
    /// Messages shorter than this go at once. 0 while the peer is throttling us.
    size_t eager_end = 0;
    /// The same for `send_at_once`, but 0 too while every send must pass a Recorder.
    size_t at_once_end = 0;
    SourceQueues queues{};

    // What is waiting for room.
    RequestQueue sends{};
    std::deque<Control> controls{};
    std::list<std::vector<std::byte>> parcels{};
    bool is_blocked = false;

    size_t unreported = 0; ///< Of the window between nodes: taken here, and not yet renewed.
    bool is_throttled = false;

    bool has_waiting() const { return !sends.empty() || !controls.empty() || !parcels.empty(); }
};

/// Work of several steps, which goes on whenever the engine makes progress.
class Chore {
  public:
    /// Takes the steps that need no waiting, and returns whether there were any.
    virtual bool advance() = 0;

    bool is_done = false;

  protected:
    ~Chore() = default;
};

/// The call that this thread is in, by its PMPI_ name.
extern constinit thread_local const char* current_function;

class Engine {
  public:
    /// Beyond this many bytes of unmatched messages, senders keep their data.
    static constexpr size_t unmatched_budget = 16 * mib;

    explicit Engine(bool is_recorded);

    Transport& transport() { return transport_; }
    Peer& peer(channel::ProcessId process) noexcept;

    /// The hot path. If it returns false nothing has happened, and `start_send` is the way.
    bool send_at_once(Peer& to, const Envelope& envelope, Bytes data) noexcept {
        const size_t size = sizeof(PacketHeader) + data.size();
        if (data.size() >= to.at_once_end || to.is_blocked) [[unlikely]] {
            return false;
        }
        std::byte* packet = transport_.reserve_at_once(to, size);
        if (!packet) [[unlikely]] {
            return false;
        }
        write_packet(packet, {PacketKind::eager, envelope}, data);
        transport_.commit(to, size);
        return true;
    }

    /// The other hot path: takes a short message straight from a neighbour's ring, if it is there
    /// within a moment. Returns its size, and makes `envelope` its own.
    std::optional<size_t> receive_at_once(Peer& from, Envelope& envelope,
                                          MutableBytes room) noexcept {
        if (!from.is_polled || has_backlog_ || !matcher_.is_clear_for(from.queues)) [[unlikely]] {
            return std::nullopt;
        }
        Bytes packet = from.in.peek();
        for (unsigned polls = 0; packet.empty(); packet = from.in.peek()) {
            if (++polls == polls_at_once || is_crowded()) [[unlikely]] {
                return std::nullopt;
            }
        }
        const auto& header = *reinterpret_cast<const PacketHeader*>(packet.data());
        const size_t size = packet.size() - sizeof header;
        if (header.kind != PacketKind::eager || header.envelope.context != envelope.context ||
            (header.envelope.tag != envelope.tag && envelope.tag != MPI_ANY_TAG) ||
            size > room.size()) [[unlikely]] {
            return std::nullopt;
        }
        envelope = header.envelope;
        sys::copy(room.data(), packet.data() + sizeof header, size);
        state_.packets_taken.add();
        if (transport_.pop(from, packet)) [[unlikely]] {
            progress_once(); // Or a steady stream from one peer would shut out the others.
        }
        return size;
    }

    void start_send(Request& send) noexcept;
    /// Whether the peer can read this rank's memory without a system call, or a turn on this core.
    bool is_within_reach(const Peer& peer) const {
        return peer.is_local && !is_crowded() && sys::on_node();
    }

    void start_receive(Request& receive) noexcept {
        if (Unmatched* message = probe(receive.peer, receive.envelope)) {
            claim(*message);
            receive_claimed(*message, receive);
        } else {
            receive.stage = Request::Stage::queued;
            matcher_.post(receive.peer ? &receive.peer->queues : nullptr, receive);
        }
    }

    /// Takes a message that `probe` has found out of the matching, for `receive_claimed`.
    void claim(Unmatched& message) { matcher_.remove(message.from->queues, message); }
    void receive_claimed(Unmatched& message, Request& receive) noexcept;
    /// Unless it has matched, the request becomes complete and cancelled.
    void cancel(Request& request) noexcept;
    /// It must stay where it is until it is done.
    void add_chore(Chore& chore);

    /// Parcels are not matched. They go, in their order, to the other side's `take_parcel`. This
    /// never waits: it keeps a copy of one that finds no room.
    void send_parcel(Peer& to, std::initializer_list<Bytes> parts) noexcept;
    size_t largest_parcel(const Peer& peer) const {
        return transport_.largest_packet(peer) - sizeof(PacketHeader);
    }
    void (*take_parcel)(Engine& engine, Peer& from, Bytes parcel) noexcept = nullptr;

    /// A null peer is any source.
    Unmatched* probe(Peer* from, const Envelope& pattern) {
        return matcher_.find_message(from ? &from->queues : nullptr, pattern);
    }

    /// Makes progress until `done()`: spinning at first, and then asleep. `subject` is what a
    /// report should say that the rank waits for.
    template <typename Done> void wait(Done done, const Request* subject = nullptr) {
        for (Spin spin; !done();) {
            if (shared_turns) [[unlikely]] {
                wait_in_turns(std::ref(done), subject);
                return;
            }
            if (progress()) {
                spin = {};
            } else if (spin.polls++ % polls_per_look == 0 && !may_spin(spin)) {
                sleep_unless(std::ref(done), subject);
                spin = {};
            }
        }
    }

    void wait_for(const Request& request) {
        if (!request.complete) {
            wait_until_complete(request);
        }
    }

    /// Makes the progress that needs no waiting, and returns `done()`.
    template <typename Done> bool test(Done done, const Request* subject = nullptr) {
        for (int pass = 0; !done(); pass++) {
            if (pass == most_passes || !progress_once()) {
                note_idle_poll(subject);
                share_core();
                return false;
            }
        }
        return true;
    }

    /// Takes what has arrived by now, so that a busy peer cannot hide a quiet one.
    void catch_up() {
        for (int pass = 0; pass < most_passes && progress_once(); pass++) {
        }
    }

    /// For a call that a program may be polling with.
    void give_way();

    /// Waits until all that this rank owes to others is in their rings.
    void flush();

    /// Sends a request to mpirun (libwire/launcher.h), and waits for the reply.
    std::vector<std::byte> ask_launcher(Bytes request);
    /// The same for one whose reply says nothing, but only until `done()` if that comes first.
    void await_launcher(Bytes request, const std::function<bool()>& done);

    /// Likewise to the proxy, whose reply is a number, or else counts as 0.
    uint64_t ask_proxy(channel::SystemRequest::Kind kind, uint64_t number, Bytes payload = {});

    /// In a classic job: what rank 0 has sent, which is no packets but a stream.
    std::vector<std::byte>& classic_input() { return classic_input_; }

    // For Transport::poll.
    Route& route_to(channel::ProcessId process) { return peer(process); }
    static bool awaits_more(const Route& route) {
        return !static_cast<const Peer&>(route).queues.posted.list().empty();
    }
    void take_remote(channel::ProcessId process, Bytes packet) noexcept;

    void take(Route& route, Bytes packet) noexcept {
        auto& from = static_cast<Peer&>(route);
        const auto& header = *reinterpret_cast<const PacketHeader*>(packet.data());
        const Bytes rest = packet.subspan(sizeof header);
        state_.packets_taken.add();
        if (header.kind != PacketKind::eager) [[unlikely]] {
            take_other(from, packet);
        } else if (Request* receive = matcher_.take_receive(from.queues, header.envelope)) {
            fill(from, *receive, header.envelope, rest);
        } else {
            keep(from, header.envelope, {rest.size(), 0, 0}, &rest);
        }
    }

  private:
    static constexpr unsigned polls_per_look = 128;
    static constexpr unsigned polls_at_once = 256;
    static constexpr int most_passes = 256;
    static constexpr unsigned sends_per_poll = 64;

    struct Spin {
        unsigned polls = 0;
        Nanoseconds end = 0;
    };

    static void write_packet(std::byte* packet, const PacketHeader& header, Bytes data) {
        *reinterpret_cast<PacketHeader*>(packet) = header;
        sys::copy(packet + sizeof header, data.data(), data.size());
    }

    static void match(const Peer& from, Request& receive, const Envelope& envelope, size_t size) {
        receive.envelope = envelope;
        receive.message_size = size;
        if (recorder) [[unlikely]] {
            recorder->note_match(from.process, envelope, size);
        }
    }

    static void fill(const Peer& from, Request& receive, const Envelope& envelope, Bytes data) {
        match(from, receive, envelope, data.size());
        sys::copy(receive.data, data.data(), receive.received());
        complete(receive);
    }

    static void complete(Request& receive) {
        receive.complete = true;
        if (receive.staging) [[unlikely]] {
            unpack(receive);
        }
    }

    [[gnu::always_inline]] bool progress() {
        const bool active = transport_.poll(*this);
        return (has_backlog_ && work_off_backlog()) || active;
    }

    bool is_crowded() const {
        return spin_ == 0 || contended_.load(std::memory_order_relaxed) != 0;
    }
    bool may_spin(Spin& spin) const { return !is_crowded() && (spin.polls == 1 || spin_on(spin)); }
    bool spin_on(Spin& spin) const;
    void note_idle_poll(const Request* subject);
    void share_core() const;
    bool progress_once() noexcept;
    void wait_until_complete(const Request& request);
    void sleep_unless(const std::function<bool()>& done, const Request* subject);
    void wait_in_turns(const std::function<bool()>& done, const Request* subject);

    void allow_eager(Peer& peer, bool is_allowed) const;
    bool work_off_backlog() noexcept;
    bool unblock();
    bool do_chores();
    bool write_waiting(Peer& to);
    bool write_control(Peer& to, const Control& control);
    bool write_parcel(Peer& to, std::initializer_list<Bytes> parts);
    bool write_send(Peer& to, Request& send);
    bool write_data(Peer& to, Request& send);
    void send_control(Peer& to, const Control& control);
    void write_or_block(Peer& to);

    void take_other(Peer& from, Bytes packet) noexcept;
    void take_control(Peer& from, const Control& control);
    void keep(Peer& from, const Envelope& envelope, const Offer& offer, const Bytes* data) noexcept;
    void discard(Unmatched& message);
    void withdraw_offer(Peer& from, uint64_t request);
    static void unpack(const Request& receive);
    void take_from_launcher(Bytes record);
    uint32_t call_launcher(Bytes request);
    std::vector<std::byte> await_reply(uint32_t call);
    void forget_departed();
    void tell_proxy(const channel::SystemRequest& request, Bytes payload);
    void accept(Peer& from, const Envelope& envelope, const Offer& offer, Request& receive);

    Transport transport_;
    Matcher matcher_;
    channel::RankState& state_ = transport_.attachment().block().state;
    uint32_t taken_at_last_poll_ = 0;
    uint32_t polls_in_a_row_ = 0; // With no packet between them.
    bool has_backlog_ = false;    // Of blocked peers, chores or departed neighbours.
    bool is_in_chores_ = false;
    bool is_recorded_;
    std::vector<Peer*> blocked_;
    std::vector<Chore*> chores_;
    std::vector<unsigned> departed_; // Slots.
    Nanoseconds spin_;
    const std::atomic<uint32_t>& contended_;
    std::vector<std::unique_ptr<Peer>> peers_; // By process.
    size_t unmatched_bytes_ = 0;
    std::vector<Peer*> throttled_;
    std::vector<std::byte> classic_input_;

    struct LauncherReply {
        std::vector<std::byte> bytes;
        bool is_whole = false;
    };
    std::map<uint32_t, LauncherReply> launcher_replies_;
    uint32_t launcher_calls_ = 0;
};

} // namespace barempi::mpi
