#include "libmpi/transport/transport.h"

#include "libmpi/base/error.h"
#include "libplatform/copy.h"

#include <unistd.h>

namespace barempi::mpi {
namespace {

using channel::Outbox;

bool commit_memory(uint64_t address, size_t size) {
    return sys::commit_outbox({address, address + size});
}

} // namespace

Transport::Transport(const Attachment& attachment)
    : attachment_(attachment),
      proxy_(channel::mpi_endpoint(attachment_.block().from_rank, attachment_.block().from_proxy)) {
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

ProcessId Transport::process_in(unsigned slot) const {
    // Acquire: pairs with the proxy's Rank::introduce.
    return attachment_.facts().process_in_slot[slot].load(std::memory_order_acquire);
}

std::optional<unsigned> Transport::slot_of(ProcessId process) const {
    for (unsigned slot = 0; slot < channel::max_slots; slot++) {
        if (process_in(slot) == process) {
            return slot;
        }
    }
    return std::nullopt;
}

void Transport::connect(Connection& connection) {
    if (const auto slot = slot_of(connection.process)) {
        connection.is_local = true;
        connection.slot = *slot;
        connection.bell = &attachment_.doorbells().mpi[*slot];
    }
}

size_t Transport::largest_packet(const Connection& connection) const {
    return connection.is_local
               ? channel::largest_record(ring_size_)
               : channel::largest_record(channel::Half::mpi_size) - sizeof(channel::Routing);
}

/// It tries only once, since packets that took two ways could overtake each other.
bool Transport::open_ring(Connection& connection) {
    if (!connection.is_local || connection.out_has_failed) {
        return false;
    }
    Outbox& outbox = attachment_.own_outbox();
    const uint64_t ring = address_of(&outbox) + Outbox::ring_offset(connection.slot);
    if (!commit_memory(ring, ring_size_)) {
        if (self().is_classic) { // A classic job's proxy carries nothing between ranks.
            abort_job(MPI_ERR_NO_MEM, "the node has no memory left for a ring to another rank");
        }
        connection.out_has_failed = true;
        return false;
    }
    connection.out = {{pointer_to(ring), ring_size_},
                      attachment_.outbox(connection.slot).feedback[slot_]};
    connection.out_is_open = true;
    outbox.opened[connection.slot].store(true,
                                         std::memory_order_release); // Pairs with start_polling.
    return true;
}

std::byte* Transport::reserve(Connection& connection, size_t size, channel::Routing::Kind kind) {
    if (is_direct(connection)) {
        return has_joined(connection.slot) ? connection.out.reserve(size)
                                           : connection.out.reserve_on_credit(size);
    }
    return reserve_for_proxy({connection.process, kind}, size);
}

/// Short records must not keep taking the room that a long one is waiting for.
std::byte* Transport::reserve_for_proxy(channel::Routing routing, size_t payload_size) {
    const size_t size = sizeof routing + payload_size;
    const bool may_write = awaited_room_ <= size || proxy_.out.reserve(awaited_room_);
    std::byte* record = may_write ? proxy_.out.reserve(size) : nullptr;
    awaited_room_ = record ? 0 : std::max(awaited_room_, size);
    return record ? put({record, size}, bytes_of(routing)).data() : nullptr;
}

void Transport::commit_remote(size_t size) {
    proxy_.out.commit(sizeof(channel::Routing) + size);
    ring_proxy(Urgency::soon);
}

/// A proxy that shares this core would preempt this rank for each packet. So unless it is urgent,
/// the kernel wakes the proxy only after a few times what such a switch costs, or as soon as this
/// rank waits. Now and then a wake is immediate, to measure that cost.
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

void Transport::start_polling(Connection& connection) {
    if (!connection.in_is_open) {
        // A neighbour also rings when it has made room in our ring to it, and may have none to us.
        const Outbox& outbox = attachment_.outbox(connection.slot);
        if (!has_joined(connection.slot) || !outbox.opened[slot_].load(std::memory_order_acquire)) {
            return;
        }
        connection.in = {{pointer_to(address_of(&outbox) + Outbox::ring_offset(slot_)), ring_size_},
                         attachment_.own_outbox().feedback[connection.slot]};
        connection.in_is_open = true;
    }
    if (!std::exchange(connection.is_polled, true)) {
        polled_.push_back(&connection);
        bell_.watch(connection.slot);
    }
}

/// Only an empty ring makes way, so every sender that is ready is heard in every poll. Returns
/// whether one has got a packet just now.
bool Transport::stop_polling_idle() {
    size_t excess = polled_.size() - most_polled;
    bool has_news = false;
    std::erase_if(polled_, [&](Connection* connection) {
        if (excess == 0 || !connection->in.peek().empty()) {
            return false;
        }
        bell_.unwatch(connection->slot);
        connection->is_polled = !connection->in.peek().empty();
        if (connection->is_polled) {
            bell_.watch(connection->slot);
            has_news = true;
            return false;
        }
        excess--;
        return true;
    });
    return has_news;
}

void Transport::end_sleep() {
    bell_.end_sleep();
    for (const Connection* connection : polled_) {
        bell_.watch(connection->slot);
    }
    if (polls_proxy_) {
        bell_.watch(channel::proxy_source);
    }
}

void Transport::wake_sleeper() {
    bell_.end_sleep();
    sys::wake(bell_.word());
}

bool Transport::tell_proxy(const channel::SystemRequest& request, Bytes payload) {
    const struct {
        channel::Routing routing;
        channel::SystemRequest request;
    } header{{ProcessId::launcher}, request};
    const bool had_room = proxy_.out.push(bytes_of(header), payload);
    if (had_room) {
        ring_proxy();
    }
    return had_room;
}

bool Transport::command(const Connection& connection, channel::Routing::Kind kind,
                        std::initializer_list<Bytes> parts) {
    std::byte* next = reserve_for_proxy({connection.process, kind}, total_size(parts));
    if (!next) {
        return false;
    }
    sys::gather(next, parts);
    commit_remote(total_size(parts));
    return true;
}

/// The fence pairs with that in the proxy's ring of this rank's doorbell.
void Transport::expect(const Connection& connection, channel::Expectation expectation) {
    expectation.records_taken = records_taken_;
    const channel::Routing routing{connection.process, channel::Routing::Kind::expect};
    // Whoever finds the ring full counts on the proxy to be at work.
    if (proxy_.out.push(bytes_of(routing), bytes_of(expectation)) && ++expectations_ % 256 == 0) {
        ring_proxy(Urgency::soon);
    }
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

/// What is sent to it from now on goes to the proxy, which drops it.
void Transport::disconnect(Connection& connection) {
    const unsigned slot = connection.slot;
    Outbox& outbox = attachment_.own_outbox();
    std::erase(polled_, &connection);
    bell_.unwatch(slot);
    bell_.forget(slot);
    if (connection.out_is_open) {
        std::memset(pointer_to(address_of(&outbox) + Outbox::ring_offset(slot)), 0, ring_size_);
    }
    // Relaxed: the proxy starts the slot's next process only after it has heard from this one.
    outbox.opened[slot].store(false, std::memory_order_relaxed);
    outbox.feedback[slot].consumed.store(0, std::memory_order_relaxed);
    connection = {connection.process};
}

sys::Neighbour Transport::neighbour_of(const Connection& connection) const {
    return {connection.slot,
            attachment_.doorbells().joined[connection.slot].load(std::memory_order_relaxed)};
}

bool Transport::write(const Connection& connection, uint64_t address, Bytes data) {
    return may_push_ = may_push_ && sys::write_neighbour(neighbour_of(connection), address, data);
}

bool Transport::read(const Connection& connection, uint64_t address, MutableBytes out) {
    if (!connection.is_local) {
        return false;
    }
    if (connection.slot == slot_) {
        sys::copy(out.data(), pointer_to(address), out.size());
        return true;
    }
    volatile uint64_t& shown =
        state_.pulled_address; // If the address is bad, the report says whose it is.
    shown = address;
    may_pull_ = may_pull_ && sys::read_neighbour(neighbour_of(connection), address, out);
    shown = 0;
    return may_pull_;
}

bool Transport::read_in_place(const Connection& connection, uint64_t address,
                              FunctionRef<bool(const std::byte*)> use) const {
    const std::byte* data =
        connection.is_local ? sys::view_neighbour(connection.slot, address) : nullptr;
    if (!data) {
        return false;
    }
    volatile uint64_t& shown = state_.pulled_address;
    shown = address;
    const bool is_used = use(data);
    shown = 0;
    return is_used;
}

} // namespace barempi::mpi
