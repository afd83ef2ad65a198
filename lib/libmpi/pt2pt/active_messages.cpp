#include "libmpi/pt2pt/active_messages.h"

namespace barempi::mpi {
namespace {

/// The copy of a message of up to this size may come from the emergency pool.
constexpr size_t largest_in_pool = 256;

} // namespace

bool ActiveMessages::prepare(const Peer& to, size_t size) noexcept try {
    if (size <= largest_in_pool) {
        return to.active_messages.empty() || !pool_.is_low();
    }
    prepared_.reserve(size);
    return true;
} catch (const std::bad_alloc&) {
    return false;
}

void ActiveMessages::send(Peer& to, std::initializer_list<Bytes> parts) noexcept {
    if (!to.active_messages.empty()) {
        send_queued(to);
    }
    if (to.active_messages.empty() && try_write(to, parts)) {
        return;
    }
    const size_t size = total_size(parts);
    to.active_messages.push_back(
        {size > largest_in_pool ? std::move(prepared_) : std::pmr::vector<std::byte>(&pool_)});
    std::pmr::vector<std::byte>& copy = to.active_messages.back().bytes;
    copy.reserve(size);
    for (const Bytes part : parts) {
        copy.insert(copy.end(), part.begin(), part.end());
    }
    writer_.backlog.block(to);
}

bool ActiveMessages::try_send_to_proxy_of(const Peer& to, std::initializer_list<Bytes> parts) {
    const bool wrote = writer_.transport.command(to, channel::Routing::Kind::rma, parts);
    if (wrote && profiler_.is_on()) {
        profiler_.count_bytes(to.process, total_size(parts));
    }
    return wrote;
}

bool ActiveMessages::send_queued(Peer& to) {
    bool wrote = false;
    for (auto& queue = to.active_messages; !queue.empty() && try_write(to, {queue.front().bytes});
         wrote = true) {
        queue.pop_front();
    }
    return wrote;
}

bool ActiveMessages::try_write(Peer& to, std::initializer_list<Bytes> parts) {
    const bool wrote = writer_.try_write(to, {PacketKind::active_message, {}}, parts);
    if (wrote && profiler_.is_on()) {
        profiler_.count_bytes(to.process, total_size(parts));
    }
    return wrote;
}

} // namespace barempi::mpi
