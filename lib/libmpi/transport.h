// Carries packets to any process of the job, in order, and sleeps when nothing can move.
//
// To a rank on this node (this one included) a packet goes through a ring of our own, and touches
// neither proxy nor kernel. To any other it goes through the proxy, within a window of bytes that
// the receiver renews; so a rank that takes no packets holds up nobody but those who send to it.
// That is also the way to a neighbour for whose ring the node had no memory.
#pragma once

#include "libmpi/attachment.h"
#include "libmpi/packet.h"
#include "libplatform/platform.h"

#include <vector>

namespace barempi::mpi {

/// The way to and from one process.
struct Route {
    formats::ProcessId process;
    bool is_local = false;

    // On this node.
    unsigned slot = 0;
    channel::Doorbell* bell = nullptr;
    channel::Producer out{}; ///< Has no credit until it is opened.
    channel::Consumer in{};
    bool out_is_open = false;
    bool out_has_failed = false;
    bool in_is_open = false;
    bool is_polled = false;

    // Through the proxy.
    int64_t credit = channel::remote_window;
};

class Transport {
  public:
    Transport();

    const Attachment& attachment() const { return attachment_; }
    /// The slot of a process on this node.
    std::optional<unsigned> slot_of(formats::ProcessId process) const;
    /// `route` stays where it is from now on.
    void connect(Route& route);
    size_t largest_packet(const Route& route) const;

    /// Whether packets to it go through a ring, which this opens, and not through the proxy.
    bool has_ring(Route& route) { return route.out_is_open || open_ring(route); }

    /// What a packet counts for in the window.
    static size_t window_cost(size_t size) { return size + cache_line; }

    /// The quick way: on this node, and without asking the receiver how far it has read.
    std::byte* reserve_at_once(Route& route, size_t size) {
        return route.out.reserve_on_credit(size);
    }
    /// Null if there is no room now. A packet that renews a window is outside the window itself.
    std::byte* reserve(Route& route, size_t size, bool in_window = true);

    void commit(Route& route, size_t size) {
        if (route.out_is_open) [[likely]] {
            route.out.commit(size);
            ring(route);
        } else {
            commit_remote(size);
        }
    }

    /// Drops a neighbour's packet. Returns true once in each quarter of the ring.
    bool pop(Route& route, Bytes packet) {
        const bool has_made_room = route.in.pop(packet);
        if (has_made_room) [[unlikely]] {
            ring(route);
        }
        return has_made_room;
    }

    /// Takes a packet from each channel that has one, and more of a neighbour's while the receiver
    /// `awaits_more`. Returns whether anything happened. The receiver also has `route_to(process)`,
    /// `take(route, packet)` and `take_from_proxy(routing, packet)`. What those refuse stays put.
    template <typename Receiver> bool poll(Receiver& receiver) {
        bool active = false;
        if (bell_.has_pending()) [[unlikely]] {
            bell_.take_pending([&](unsigned source) {
                if (source < channel::max_slots) {
                    if (const auto process = process_in(source);
                        process != formats::ProcessId::none) {
                        start_polling(receiver.route_to(process));
                    }
                } else {
                    bell_.watch(channel::proxy_source);
                    polls_proxy_ = true;
                }
            });
            active = true;
        }
        for (Route* route : polled_) {
            for (Bytes packet;
                 !(packet = route->in.peek()).empty() && receiver.take(*route, packet);) {
                active = true;
                if (pop(*route, packet) || !receiver.awaits_more(*route)) {
                    break;
                }
            }
        }
        if (polled_.size() > most_polled) [[unlikely]] {
            active |= stop_polling_idle();
        }
        return (polls_proxy_ && poll_proxy(receiver)) || active;
    }

    /// Makes every sender wake us. Look for work once more, then `sleep` if there is none, and in
    /// any case `wake_up`.
    void announce_sleep() { bell_.announce_sleep(); }
    /// Until something arrives or a full channel drains.
    void sleep() const { sys::wait(bell_.word(), channel::Doorbell::asleep); }
    void wake_up();
    /// For another thread than the sleeper.
    void rouse();

    /// Writes a record for the proxy itself, if there is room.
    [[nodiscard]] bool tell_proxy(const channel::SystemRequest& request, Bytes payload);
    /// Asks it to say when the process has finalized, if there is room.
    [[nodiscard]] bool watch(const Route& route);
    /// Makes it look at the rank's phase.
    void alert_proxy() { ring_proxy(); }

    /// Takes what is left in the ring of a process that sends no more. Returns whether it could.
    template <typename Receiver> bool drain(Receiver& receiver, Route& route) {
        if (route.is_local) {
            start_polling(route);
        }
        for (Bytes packet; route.in_is_open && !(packet = route.in.peek()).empty();) {
            if (!receiver.take(route, packet)) {
                return false;
            }
            (void)route.in.pop(packet);
        }
        return true;
    }
    /// Drains the ring of a neighbour that has ended, and then makes its slot as new.
    template <typename Receiver> bool forget(Receiver& receiver, unsigned slot) {
        Route& route = receiver.route_to(process_in(slot));
        if (route.is_local && drain(receiver, route)) {
            disconnect(route);
        }
        return !route.is_local;
    }

    /// Copies out of a neighbour's memory. Returns false if the data has to be streamed instead.
    bool pull(const Route& route, uint64_t address, MutableBytes out);
    /// Does the receive's reduction in a neighbour's memory, or returns false.
    bool combine(const Route& route, uint64_t address, const Combining& receive) const;

  private:
    enum class Urgency { now, soon };

    /// Polling a ring is the quickest way to hear from it, but each one slows the others down.
    static constexpr size_t most_polled = 8;

    template <typename Receiver> [[gnu::noinline]] bool poll_proxy(Receiver& receiver) {
        const Bytes record = proxy_.in.peek();
        Bytes packet = record;
        const auto routing = take<channel::Routing>(packet);
        if (!routing || !receiver.take_from_proxy(*routing, packet)) {
            return false;
        }
        if (proxy_.in.pop(record)) {
            ring_proxy(Urgency::soon);
        }
        return true;
    }

    void ring(const Route& route) const {
        if (route.bell->ring(slot_)) [[unlikely]] {
            sys::wake(route.bell->word());
        }
    }

    formats::ProcessId process_in(unsigned slot) const;
    bool has_joined(unsigned slot) const;
    bool open_ring(Route& route);
    void start_polling(Route& route);
    bool stop_polling_idle();
    std::byte* reserve_in_proxy_ring(size_t size);
    void commit_remote(size_t size);
    void ring_proxy(Urgency urgency = Urgency::now);
    void disconnect(Route& route);

    const Attachment& attachment_ = Attachment::get();
    unsigned slot_ = attachment_.facts().slot;
    size_t ring_size_ = attachment_.facts().peer_ring_size;
    channel::Doorbell& bell_ = attachment_.doorbells().mpi[slot_];
    channel::Endpoint proxy_;
    bool polls_proxy_ = false;
    bool may_pull_ = true;
    size_t awaited_room_ = 0;   // The largest record that has not fitted the ring to the proxy.
    Nanoseconds wake_cost_ = 0; // How long the proxy last kept us from our core.
    uint32_t wakes_ = 0;
    std::vector<Route*> polled_; // The oldest first.
};

} // namespace barempi::mpi
