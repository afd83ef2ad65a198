// Peers, and waiting.
#include "libmpi/engine.h"

#include "sys_arch.h"

namespace barempi::mpi {

Engine::Engine()
    : spin_(transport_.attachment().facts().spin_ns),
      contended_(sys::contention_flag(transport_.attachment().facts().cores.main())),
      peers_(transport_.attachment().world_size()) {}

Peer& Engine::peer(channel::ProcessId process) noexcept {
    std::unique_ptr<Peer>& peer = peers_[static_cast<size_t>(process)];
    if (!peer) {
        peer = std::make_unique<Peer>(Route{process});
        transport_.connect(*peer);
        peer->eager_end = usual_eager_end(*peer);
    }
    return *peer;
}

/// On a node, copying a long message twice costs more than the round trip of an offer.
size_t Engine::usual_eager_end(const Peer& peer) const {
    const size_t fitting = transport_.largest_packet(peer) - sizeof(PacketHeader);
    return (peer.is_local ? std::min(fitting, 8 * kib) : fitting) + 1;
}

bool Engine::progress_once() noexcept {
    return progress();
}

bool Engine::spin_on(Spin& spin) const {
    sys::arch::relax();
    const Nanoseconds now = sys::now();
    if (spin.end == 0) {
        spin.end = now + spin_;
    }
    return now < spin.end;
}

/// A program that polls would otherwise use up its turn while the rank that it awaits cannot run.
void Engine::share_core() const {
    if (is_crowded()) {
        sys::yield();
    }
}

/// Only `done` and data matter to a peer once this rank has no receives left; but a peer that has
/// finished reads nothing, so waiting to tell it anything else could take for ever.
void Engine::flush() {
    wait([&] {
        return std::ranges::none_of(blocked_, [](const Peer* peer) {
            return !peer->sends.empty() ||
                   std::ranges::any_of(peer->controls, [](const Control& c) {
                       return c.header.kind == PacketKind::done;
                   });
        });
    });
}

} // namespace barempi::mpi
