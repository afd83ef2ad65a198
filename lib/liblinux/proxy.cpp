#include "liblinux/proxy.h"

#include "libchannel/kernel_bell.h"

namespace barempi::liblinux::proxy {
namespace {

constinit channel::Endpoint channels;

channel::Board& board() {
    return *pointer_to<channel::Board>(process.block->facts.board);
}

channel::Doorbell& own_bell() {
    return board().system[process.block->facts.slot];
}

} // namespace

void connect() {
    channels = channel::system_endpoint(process.block->from_rank, process.block->from_proxy);
}

void tell(Kind kind, uint64_t number, Bytes payload) {
    const channel::SystemRequest request{kind, process.id, number};
    channel::wait_for(own_bell(), [&] { return channels.out.push(bytes_of(request), payload); });
    channel::ring_and_wake(board().proxy, process.block->facts.slot);
}

size_t ask(Kind kind, uint64_t number, MutableBytes out) {
    tell(kind, number);
    channel::wait_for(own_bell(), [] { return !channels.in.peek().empty(); });
    const Bytes record = channels.in.peek();
    const Bytes data = record.subspan(sizeof(channel::SystemReply));
    const size_t size = std::min(data.size(), out.size());
    put(out, data.first(size));
    (void)channels.in.pop(record); // With one reply at a time, the proxy never finds the ring full.
    return size;
}

} // namespace barempi::liblinux::proxy
