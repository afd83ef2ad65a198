// Sends, receives and progress: the protocol of packet.h over a Transport.
//
// Nothing here throws. Requests may live on a caller's stack, so an operation is never abandoned
// half done. What there is no memory for waits, or makes do with a reserve (reserve.h).
#pragma once

#include "libmpi/message_store.h"
#include "libmpi/recorder.h"
#include "libmpi/transport.h"
#include "libmpi/turns.h"
#include "libmpi/whereabouts.h"
#include "libplatform/copy.h"

#include <list>
#include <map>
#include <memory>

namespace barempi::mpi {

struct Parcel {
    std::pmr::vector<std::byte> bytes;
};

struct Peer : Route {
    /// How far this rank is in finding out whether the peer has finalized.
    enum class Watch : uint8_t { none, due, asked, gone };

    /// Messages shorter than this go at once. 0 while the peer is throttling us.
    size_t eager_end = 0;
    /// The same for `send_at_once`, but 0 too while every send must pass a Recorder.
    size_t at_once_end = 0;
    SourceQueues queues{};

    // What is waiting for room.
    RequestQueue sends{};
    std::pmr::list<Control> controls{&bookkeeping()};
    std::pmr::list<Parcel> parcels{&bookkeeping()};
    bool is_blocked = false;
    bool sends_go_first = true;
    bool credit_is_due = false;
    Watch watch = Watch::none;
    ListHook<Peer> in_blocked{};

    // As its sender.
    size_t promise_left = 0;
    bool has_asked = false;
    RequestQueue cancelling{};

    // As its receiver.
    size_t promise = 0;
    Credit owed{};

    bool has_waiting() const {
        return !sends.empty() || !controls.empty() || !parcels.empty() || credit_is_due ||
               watch == Watch::due;
    }
};

/// Work of several steps, which the engine's progress carries on.
class Chore {
  public:
    /// Takes the steps that need no waiting. Unless those were the last, it then marks one request
    /// as `is_awaited`, and is called again once that is complete.
    virtual void advance() noexcept = 0;

    ListHook<Chore> in_ready{};

  protected:
    ~Chore() = default;
};

struct ChoreRequest : Request {
    Chore* chore;
};

/// The call that this thread is in, by its PMPI_ name.
extern constinit thread_local const char* current_function;

class Engine {
  public:
    explicit Engine(bool is_recorded);

    Transport& transport() { return transport_; }
    Peer& peer(formats::ProcessId process) noexcept;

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
    void start_chore(Chore& chore);

    /// Parcels are not matched. They go, in their order, to the other side's `take_parcel`. This
    /// never waits: it keeps a copy of one that finds no room.
    void send_parcel(Peer& to, std::initializer_list<Bytes> parts) noexcept;
    size_t largest_parcel(const Peer& peer) const {
        return transport_.largest_packet(peer) - sizeof(PacketHeader);
    }
    /// Returns whether there is the memory for such a copy of the next parcel.
    bool prepare_parcel(const Peer& to, size_t size) noexcept;
    /// It returns false, having done nothing, if it lacks memory.
    bool (*take_parcel)(Engine& engine, Peer& from, Bytes parcel) noexcept = nullptr;

    /// A null peer is any source.
    Unmatched* probe(Peer* from, const Envelope& pattern) {
        return matcher_.find_message(from ? &from->queues : nullptr, pattern);
    }

    /// Makes progress until `done()`: spinning at first, and then asleep. `subject` is what a
    /// report should say that the rank waits for.
    template <typename Done> void wait(Done done, const Request* subject = nullptr) {
        for (Spin spin; !done();) {
            if (shared_turns) [[unlikely]] {
                wait_in_turns(done, subject);
                return;
            }
            if (progress()) {
                spin = {};
            } else if (spin.polls++ % polls_per_look == 0 && !may_spin(spin)) {
                sleep_unless(done, subject);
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
    /// For one that it could poll with, but that usually has its answer and must stay cheap.
    void progress_now_and_then() {
        if (++quick_calls_ % quick_calls_per_poll == 0) [[unlikely]] {
            progress_once();
        }
    }

    /// Waits until all that this rank owes to others is in their rings.
    void flush();

    /// Sends a request to mpirun (libformats/launcher.h), and waits for the reply.
    std::pmr::vector<std::byte> ask_launcher(Bytes request);
    /// The same for one whose reply says nothing, but only until `done()` if that comes first.
    void await_launcher(Bytes request, FunctionRef<bool()> done);

    /// Likewise to the proxy, whose reply is a number, or else counts as 0.
    uint64_t ask_proxy(channel::SystemRequest::Kind kind, uint64_t number, Bytes payload = {});

    /// In a classic job: what rank 0 has sent, which is no packets but a stream.
    std::pmr::vector<std::byte>& classic_input() { return classic_input_; }

    // For Transport::poll.
    Route& route_to(formats::ProcessId process) { return peer(process); }
    static bool awaits_more(const Route& route) {
        return !static_cast<const Peer&>(route).queues.posted.list().empty();
    }
    bool take_from_proxy(channel::Routing routing, Bytes packet) noexcept;

    /// Returns false, having done nothing, if it lacks the memory.
    bool take(Route& route, Bytes packet, bool is_promised = false) noexcept {
        auto& from = static_cast<Peer&>(route);
        const auto& header = *reinterpret_cast<const PacketHeader*>(packet.data());
        const Bytes rest = packet.subspan(sizeof header);
        if (header.kind != PacketKind::eager) [[unlikely]] {
            if (!take_other(from, packet)) {
                return refuse(from);
            }
        } else if (Request* receive = matcher_.take_receive(from.queues, header.envelope)) {
            fill(from, *receive, header.envelope, rest);
        } else if (!keep({header.envelope, &from, true, {rest.size(), 0, 0}}, rest, is_promised)) {
            return refuse(from);
        }
        state_.packets_taken.add();
        return true;
    }

  private:
    static constexpr unsigned quick_calls_per_poll = 64;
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

    void fill(const Peer& from, Request& receive, const Envelope& envelope, Bytes data) {
        match(from, receive, envelope, data.size());
        sys::copy(receive.data, data.data(), receive.received());
        complete(receive);
    }

    void complete(Request& request) {
        request.complete = true;
        if (request.staging || request.is_awaited) [[unlikely]] {
            follow_up(request);
        }
    }

    bool refuse(const Peer& from) {
        refused_from_ = from.process;
        return false;
    }
    Arrivals arrivals() const { return {matcher_.oldest_message(), refused_from_}; }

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
    void sleep_unless(FunctionRef<bool()> done, const Request* subject);
    void wait_in_turns(FunctionRef<bool()> done, const Request* subject);

    void allow_eager(Peer& peer, bool is_allowed) const;
    bool work_off_backlog() noexcept;
    bool unblock();
    bool do_chores();
    void follow_up(Request& request);
    bool write_waiting(Peer& to);
    bool write_parcels(Peer& to);
    bool write_sends(Peer& to);
    bool write_credit(Peer& to);
    bool write_control(Peer& to, const Control& control);
    bool write_parcel(Peer& to, std::initializer_list<Bytes> parts);
    bool write_send(Peer& to, Request& send);
    bool write_data(Peer& to, Request& send);
    void send_control(Peer& to, const Control& control);
    void send_credit(Peer& to);
    void ask_for_promise(Peer& to, size_t cost);
    void watch(Peer& peer);
    void write_or_block(Peer& to);

    bool take_other(Peer& from, Bytes packet) noexcept;
    void take_control(Peer& from, const Control& control);
    void take_credit(Peer& from, const Credit& credit);
    void answer_ask(Peer& from, size_t cost);
    bool keep(const Unmatched& message, Bytes data, bool is_promised) noexcept;
    void discard(Unmatched& message);
    void withdraw_offer(Peer& from, uint64_t request);
    bool settle_with_gone();
    void take_from_launcher(Bytes record);
    uint32_t call_launcher(Bytes request);
    std::pmr::vector<std::byte> await_reply(uint32_t call);
    void forget_departed();
    void tell_proxy(const channel::SystemRequest& request, Bytes payload);
    void accept(Peer& from, const Envelope& envelope, const Offer& offer, Request& receive);

    Transport transport_;
    Matcher matcher_;
    channel::RankState& state_ = transport_.attachment().block().state;
    uint32_t taken_at_last_poll_ = 0;
    uint32_t polls_in_a_row_ = 0; // With no packet between them.
    uint32_t quick_calls_ = 0;
    bool has_backlog_ = false; // Of blocked peers, ready chores, or peers that have ended.
    bool is_in_chores_ = false;
    bool is_recorded_;
    formats::ProcessId refused_from_ = formats::ProcessId::none; // Since this rank was last idle.
    List<Peer, &Peer::in_blocked> blocked_;
    List<Chore, &Chore::in_ready> ready_chores_;
    Nanoseconds spin_;
    const std::atomic<uint32_t>& contended_;
    std::pmr::vector<Peer*> peers_{&bookkeeping()}; // By process. They never end.
    std::pmr::vector<Peer*> throttled_{&bookkeeping()};
    std::pmr::vector<Peer*> gone_{&bookkeeping()};
    std::pmr::vector<unsigned> departed_{&bookkeeping()}; // Slots.
    std::pmr::vector<std::byte> spare_parcel_{std::pmr::new_delete_resource()};
    std::pmr::vector<std::byte> classic_input_{&bookkeeping()};
    MessageStore store_;

    struct LauncherReply {
        std::pmr::vector<std::byte> bytes{&bookkeeping()};
        bool is_whole = false;
    };
    std::pmr::map<uint32_t, LauncherReply> launcher_replies_{&bookkeeping()};
    uint32_t launcher_calls_ = 0;
};

} // namespace barempi::mpi
