// Peers, and waiting.
#include "libmpi/engine.h"

#include "libmpi/datatypes/buffer.h"
#include "sys_arch.h"

namespace barempi::mpi {

namespace {

/// What this rank and a process have promised each other from the start.
size_t first_promise(const Transport& transport, formats::ProcessId process) {
    const Attachment& attachment = transport.attachment();
    const uint32_t rank =
        static_cast<uint32_t>(process) - static_cast<uint32_t>(attachment.facts().world.first);
    const bool has_promise = attachment.facts().classic == 0 && rank < attachment.world_size() &&
                             !transport.slot_of(process);
    return has_promise ? MessageStore::first_promise(attachment.world_size()) : 0;
}

/// The more ranks share the node, the smaller their rings are, and the less each sets aside.
MessageStore make_store(const Transport& transport) {
    const Attachment& attachment = transport.attachment();
    const auto first = static_cast<uint32_t>(attachment.facts().world.first);
    size_t promised = 0;
    for (uint32_t rank = 0; rank < attachment.world_size(); rank++) {
        promised += first_promise(transport, formats::ProcessId{first + rank});
    }
    return {promised, size_t{64} * attachment.facts().peer_ring_size};
}

} // namespace

constinit thread_local const char* current_function = nullptr;

Engine::Engine(bool is_recorded)
    : is_recorded_(is_recorded), spin_(transport_.attachment().facts().spin_ns),
      contended_(sys::contention_flag(transport_.attachment().facts().cores.main())),
      store_(make_store(transport_)) {
    peers_.reserve(transport_.attachment().world_size());
}

[[gnu::noinline]] Peer& Engine::peer(formats::ProcessId process) noexcept {
    const auto index = static_cast<size_t>(process);
    peers_.resize(std::max(peers_.size(), index + 1));
    Peer*& peer = peers_[index];
    if (!peer) {
        peer = new (bookkeeping().allocate(sizeof(Peer))) Peer{{process}};
        transport_.connect(*peer);
        peer->promise = peer->promise_left = first_promise(transport_, process);
        allow_eager(*peer, true);
    }
    return *peer;
}

/// Beyond these sizes, another copy of the message costs more than the round trip of an offer.
void Engine::allow_eager(Peer& peer, bool is_allowed) const {
    const size_t largest = std::min(largest_parcel(peer), peer.is_local ? 8 * kib : 16 * kib);
    peer.eager_end = is_allowed ? largest + 1 : 0;
    peer.at_once_end = is_recorded_ ? 0 : peer.eager_end;
}

[[gnu::flatten]] void Engine::wait_until_complete(const Request& request) {
    wait([&] { return request.complete; }, &request);
}

[[gnu::flatten, gnu::noinline]] bool Engine::progress_once() noexcept {
    return progress();
}

[[gnu::noinline]] bool Engine::work_off_backlog() noexcept {
    bool active = unblock();
    active |= settle_with_gone();
    active |= do_chores();
    forget_departed();
    has_backlog_ =
        !blocked_.empty() || !ready_chores_.empty() || !gone_.empty() || !departed_.empty();
    return active;
}

void Engine::start_chore(Chore& chore) {
    ready_chores_.push_back(chore);
    do_chores();
}

/// A step may make progress itself, and so come back here.
bool Engine::do_chores() {
    if (ready_chores_.empty() || std::exchange(is_in_chores_, true)) {
        return false;
    }
    while (Chore* chore = ready_chores_.pop_front()) {
        chore->advance();
    }
    is_in_chores_ = false;
    return true;
}

[[gnu::noinline]] void Engine::follow_up(Request& request) {
    if (request.staging) {
        request.staging->unpack(request.received());
    } else {
        ready_chores_.push_back(*static_cast<ChoreRequest&>(request).chore);
        has_backlog_ = true;
    }
}

[[gnu::noinline]] void Engine::sleep_unless(FunctionRef<bool()> done, const Request* subject) {
    transport_.announce_sleep();
    refused_from_ = formats::ProcessId::none;
    if (progress_once()) {
        if (shared_turns) {
            shared_turns->announce();
        }
    } else if (!done()) {
        const ShownAsleep shown(state_, subject, arrivals());
        auto sleep = [&] { transport_.sleep(); };
        shared_turns ? shared_turns->while_unlocked(sleep) : sleep();
    }
    transport_.wake_up();
}

[[gnu::noinline]] void Engine::wait_in_turns(FunctionRef<bool()> done, const Request* subject) {
    Turns& turns = *shared_turns;
    turns.announce(); // This call may have completed another's request on its way here.
    while (turns.has_watcher() && !done()) {
        const ShownAsleep shown(state_, subject, arrivals());
        turns.follow();
    }
    if (turns.has_watcher()) {
        turns.resume();
        return;
    }
    turns.set_watcher(true);
    for (Spin spin; !done();) {
        if (progress_once()) {
            spin = {};
            turns.announce();
            if (turns.has_rivals() && !done()) {
                turns.while_unlocked([] { sys::yield(); });
            }
        } else if (turns.has_rivals() || (spin.polls++ % polls_per_look == 0 && !may_spin(spin))) {
            sleep_unless(done, subject);
            spin = {};
        }
    }
    turns.set_watcher(false);
    turns.announce();
}

bool Engine::spin_on(Spin& spin) const {
    sys::arch::relax();
    const Nanoseconds now = sys::now();
    if (spin.end == 0) {
        spin.end = now + spin_;
    }
    return now < spin.end;
}

/// The longer a rank polls in vain, the less often it says for what.
void Engine::note_idle_poll(const Request* subject) {
    state_.idle_polls.add();
    const uint32_t taken = state_.packets_taken.value();
    polls_in_a_row_ = std::exchange(taken_at_last_poll_, taken) == taken ? polls_in_a_row_ + 1 : 0;
    if (std::has_single_bit(polls_in_a_row_) || polls_in_a_row_ % 1024 == 1023) {
        describe_wait(state_.poll, subject, arrivals());
    }
    refused_from_ = formats::ProcessId::none;
}

/// A program that polls would otherwise use up its turn while the rank that it awaits cannot run.
void Engine::share_core() const {
    if (shared_turns && (is_crowded() || shared_turns->has_rivals())) {
        shared_turns->yield_on_leaving();
    } else if (is_crowded()) {
        sys::yield();
    }
}

[[gnu::noinline]] void Engine::give_way() {
    progress_once();
    share_core();
}

/// Only `done` and data matter to a peer once this rank has no receives left; but a peer that has
/// finished reads nothing, so waiting to tell it anything else could take for ever.
void Engine::flush() {
    wait([&] {
        return !blocked_.find([](const Peer& peer) {
            return !peer.sends.empty() || std::ranges::any_of(peer.controls, [](const Control& c) {
                return c.header.kind == PacketKind::done || c.header.kind == PacketKind::cancelled;
            });
        });
    });
}

} // namespace barempi::mpi
