#include "libmpi/transport.h"

#include "libemulator/copy.h"
#include "libmpi/error.h"
#include "libplatform/copy.h"

#include <unistd.h>

namespace barempi::mpi {
namespace {

using channel::Outbox;

bool commit_memory(uint64_t address, size_t size) {
    return sys::commit_outbox({address, address + size});
}

} // namespace

Transport::Transport()
    : proxy_(channel::mpi_endpoint(attachment_.block().from_rank, attachment_.block().from_proxy)) {
    polled_.reserve(channel::max_slots);
    if (!commit_memory(address_of(&attachment_.own_outbox()), sizeof(Outbox))) {
        throw std::bad_alloc();
    }
    // Release: pairs with has_joined.
    attachment_.doorbells().joined[slot_].store(getpid(), std::memory_order_release);
}

bool Transport::has_joined(unsigned slot) const {
    return attachment_.doorbells().joined[slot].load(std::memory_order_acquire) != 0;
}

formats::ProcessId Transport::process_in(unsigned slot) const {
    // Acquire: pairs with the proxy's Rank::introduce.
    return attachment_.facts().process_in_slot[slot].load(std::memory_order_acquire);
}

std::optional<unsigned> Transport::slot_of(formats::ProcessId process) const {
    for (unsigned slot = 0; slot < channel::max_slots; slot++) {
        if (process_in(slot) == process) {
            return slot;
        }
    }
    return std::nullopt;
}

void Transport::connect(Route& route) {
    if (const auto slot = slot_of(route.process)) {
        route.is_local = true;
        route.slot = *slot;
        route.bell = &attachment_.doorbells().mpi[*slot];
    }
}

size_t Transport::largest_packet(const Route& route) const {
    return route.is_local
               ? channel::largest_record(ring_size_)
               : channel::largest_record(channel::Half::mpi_size) - sizeof(channel::Routing);
}

/// It tries only once, since packets that took two ways could overtake each other.
bool Transport::open_ring(Route& route) {
    if (!route.is_local || route.out_has_failed) {
        return false;
    }
    Outbox& outbox = attachment_.own_outbox();
    const uint64_t ring = address_of(&outbox) + Outbox::ring_offset(route.slot);
    if (!commit_memory(ring, ring_size_)) {
        if (attachment_.facts().classic != 0) { // Its proxy carries nothing between ranks.
            abort_job(MPI_ERR_NO_MEM, "the node has no memory left for a ring to another rank");
        }
        route.out_has_failed = true;
        return false;
    }
    route.out = {{pointer_to(ring), ring_size_}, attachment_.outbox(route.slot).feedback[slot_]};
    route.out_is_open = true;
    outbox.opened[route.slot].store(true, std::memory_order_release); // Pairs with start_polling.
    return true;
}

std::byte* Transport::reserve(Route& route, size_t size, bool in_window) {
    if (has_ring(route)) {
        return has_joined(route.slot) ? route.out.reserve(size) : route.out.reserve_on_credit(size);
    }
    const auto cost = static_cast<int64_t>(in_window ? window_cost(size) : 0);
    const size_t record_size = sizeof(channel::Routing) + size;
    std::byte* record = cost <= route.credit ? reserve_in_proxy_ring(record_size) : nullptr;
    if (!record) {
        return nullptr;
    }
    route.credit -= cost;
    return put({record, record_size}, bytes_of(channel::Routing{route.process})).data();
}

/// Short records must not keep taking the room that a long one is waiting for.
std::byte* Transport::reserve_in_proxy_ring(size_t size) {
    const bool may_write = awaited_room_ <= size || proxy_.out.reserve(awaited_room_);
    std::byte* record = may_write ? proxy_.out.reserve(size) : nullptr;
    awaited_room_ = record ? 0 : std::max(awaited_room_, size);
    return record;
}

void Transport::commit_remote(size_t size) {
    proxy_.out.commit(sizeof(channel::Routing) + size);
    ring_proxy(Urgency::soon);
}

/// A proxy that shares this core would take it for each packet, and hand it back only for this rank
/// to wait. So it comes a few such visits later, or as soon as this rank waits. Now and then a
/// visit is timed.
void Transport::ring_proxy(Urgency urgency) {
    if (!attachment_.doorbells().proxy.ring(slot_)) {
        return;
    }
    if (urgency == Urgency::soon && !std::has_single_bit(++wakes_)) {
        attachment_.wake_proxy(4 * wake_cost_);
        return;
    }
    const Nanoseconds start = sys::now();
    attachment_.wake_proxy();
    wake_cost_ = sys::now() - start;
}

void Transport::start_polling(Route& route) {
    if (!route.in_is_open) {
        // A neighbour also rings when it has made room in our ring to it, and may have none to us.
        const Outbox& outbox = attachment_.outbox(route.slot);
        if (!has_joined(route.slot) || !outbox.opened[slot_].load(std::memory_order_acquire)) {
            return;
        }
        route.in = {{pointer_to(address_of(&outbox) + Outbox::ring_offset(slot_)), ring_size_},
                    attachment_.own_outbox().feedback[route.slot]};
        route.in_is_open = true;
    }
    if (!std::exchange(route.is_polled, true)) {
        polled_.push_back(&route);
        bell_.watch(route.slot);
    }
}

/// Only an empty ring makes way, so every sender that is ready is heard in every poll. Returns
/// whether one has got a packet just now.
bool Transport::stop_polling_idle() {
    size_t excess = polled_.size() - most_polled;
    bool has_news = false;
    std::erase_if(polled_, [&](Route* route) {
        if (excess == 0 || !route->in.peek().empty()) {
            return false;
        }
        bell_.unwatch(route->slot);
        route->is_polled = !route->in.peek().empty();
        if (route->is_polled) {
            bell_.watch(route->slot);
            has_news = true;
            return false;
        }
        excess--;
        return true;
    });
    return has_news;
}

void Transport::wake_up() {
    bell_.end_sleep();
    for (const Route* route : polled_) {
        bell_.watch(route->slot);
    }
    if (polls_proxy_) {
        bell_.watch(channel::proxy_source);
    }
}

void Transport::rouse() {
    bell_.end_sleep();
    sys::wake(bell_.word());
}

bool Transport::tell_proxy(const channel::SystemRequest& request, Bytes payload) {
    const struct {
        channel::Routing routing;
        channel::SystemRequest request;
    } header{{formats::ProcessId::launcher}, request};
    const bool had_room = proxy_.out.push(bytes_of(header), payload);
    if (had_room) {
        ring_proxy();
    }
    return had_room;
}

bool Transport::watch(const Route& route) {
    const bool had_room =
        proxy_.out.push(bytes_of(channel::Routing{route.process, channel::Routing::Kind::watch}));
    if (had_room) {
        ring_proxy(Urgency::soon);
    }
    return had_room;
}

/// What is sent to it from now on goes to the proxy, which drops it.
void Transport::disconnect(Route& route) {
    const unsigned slot = route.slot;
    Outbox& outbox = attachment_.own_outbox();
    std::erase(polled_, &route);
    bell_.unwatch(slot);
    bell_.forget(slot);
    if (route.out_is_open) {
        std::memset(pointer_to(address_of(&outbox) + Outbox::ring_offset(slot)), 0, ring_size_);
    }
    // Relaxed: the proxy starts the slot's next process only after it has heard from this one.
    outbox.opened[slot].store(false, std::memory_order_relaxed);
    outbox.feedback[slot].consumed.store(0, std::memory_order_relaxed);
    route = {route.process};
}

bool Transport::pull(const Route& route, uint64_t address, MutableBytes out) {
    if (!route.is_local) {
        return false;
    }
    if (route.slot == slot_) {
        sys::copy(out.data(), pointer_to(address), out.size());
        return true;
    }
    const uint32_t process =
        attachment_.doorbells().joined[route.slot].load(std::memory_order_relaxed);
    volatile uint64_t& shown = attachment_.block().state.pulled_address; // In case it is bad.
    shown = address;
    may_pull_ = may_pull_ && sys::read_neighbour({route.slot, process}, address, out);
    shown = 0;
    return may_pull_;
}

bool Transport::combine(const Route& route, uint64_t address, const Combining& receive) const {
    const std::byte* right = route.is_local ? sys::view_neighbour(route.slot, address) : nullptr;
    if (!right || emulator::would_collide(right, receive.left) ||
        emulator::would_collide(right, receive.out)) {
        return false;
    }
    volatile uint64_t& shown = attachment_.block().state.pulled_address;
    shown = address;
    receive.kernel(receive.left, right, receive.out, receive.capacity);
    shown = 0;
    return true;
}

} // namespace barempi::mpi
