#include "liblinux/proxy.h"

#include "libbase/list.h"
#include "libchannel/kernel_bell.h"
#include "liblinux/mutex.h"

namespace barempi::liblinux::proxy {
namespace {

/// A reply that a thread waits for. Whichever thread looks at the ring first fills it.
struct Awaited {
    uint32_t caller;
    std::array<MutableBytes, 2> room;
    size_t size = 0;
    bool is_whole = false;
    ListHook<Awaited> hook{};

    void take(Bytes data) {
        for (MutableBytes& part : room) {
            const size_t piece = std::min(data.size(), part.size());
            part = put(part, data.first(piece));
            data = data.subspan(piece);
            size += piece;
        }
    }
};

constinit channel::Endpoint channels;
constinit Mutex sending; // Held for all the records of one request.
constinit Mutex receiving;
constinit List<Awaited, &Awaited::hook> awaited;

channel::DoorbellPage& doorbells() {
    return *pointer_to<channel::DoorbellPage>(process.block->facts.doorbell_page);
}

void ring_proxy() {
    channel::ring_and_wake(doorbells().proxy, process.block->facts.slot);
}

template <typename Attempt> void wait_for(Attempt attempt) {
    const std::atomic<uint32_t>& news = doorbells().system_news[process.block->facts.slot];
    // Acquire: pairs with the proxy's increment, which follows whatever it did to the rings.
    for (uint32_t seen = 0; seen = news.load(std::memory_order_acquire), !attempt();) {
        // The kernel's lock orders these for a proxy that has seen this thread asleep.
        process.block->state.awaiting_proxy.fetch_add(1, std::memory_order_relaxed);
        sys::kernel::wait({&news, seen});
        process.block->state.awaiting_proxy.fetch_sub(1, std::memory_order_relaxed);
    }
}

void push(const channel::SystemRequest& request, Bytes payload) {
    wait_for([&] { return channels.out.push(bytes_of(request), payload); });
}

void take_replies() {
    for (Bytes record; !(record = channels.in.peek()).empty();) {
        Bytes data = record;
        const auto header = *take<channel::SystemReply>(data);
        if (Awaited* reply =
                awaited.find([&](auto& each) { return each.caller == header.caller; })) {
            reply->take(data);
            reply->is_whole = header.is_last != 0;
        }
        if (channels.in.pop(record)) {
            ring_proxy();
        }
    }
}

/// `send(caller)` sends the request. Returns the size of the reply.
template <typename Send> size_t call(std::array<MutableBytes, 2> room, Send send) {
    Awaited reply{thread_id(), room};
    {
        const LockGuard guard(receiving);
        awaited.push_back(reply);
    }
    {
        const LockGuard guard(sending);
        send(reply.caller);
    }
    ring_proxy();
    wait_for([&] {
        const LockGuard guard(receiving);
        take_replies();
        if (reply.is_whole) {
            awaited.remove(reply);
        }
        return reply.is_whole;
    });
    return reply.size;
}

} // namespace

void connect() {
    channels = channel::system_endpoint(process.block->from_rank, process.block->from_proxy);
}

void tell(Kind kind, uint64_t number, Bytes payload) {
    const LockGuard guard(sending);
    push({kind, 0, number}, payload);
    ring_proxy();
}

size_t ask(Kind kind, uint64_t number, MutableBytes out) {
    return call({out}, [&](uint32_t caller) { push({kind, caller, number}, {}); });
}

int64_t ask_files(const formats::FileRequest& request, std::array<Bytes, 2> parts,
                  MutableBytes out) {
    int64_t result = -ENOSYS;
    if (!process.block) {
        return result;
    }
    call({mutable_bytes_of(result), out}, [&](uint32_t caller) {
        channel::write_host_call(caller, {bytes_of(request), parts[0], parts[1]},
                                 [](const channel::SystemRequest& record, Bytes piece) {
                                     push(record, piece);
                                     if (piece.size() == channel::largest_system_payload) {
                                         ring_proxy();
                                     }
                                 });
    });
    return result;
}

} // namespace barempi::liblinux::proxy
