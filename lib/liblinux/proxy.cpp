#include "liblinux/proxy.h"

#include "libchannel/kernel_bell.h"
#include "liblinux/family.h"

namespace barempi::liblinux::proxy {
namespace {

constexpr uint32_t input_caller = 0; // No thread has this id.

/// A reply that a thread waits for.
struct Awaited {
    uint32_t caller;
    std::array<MutableBytes, 2> room;
    bool is_whole = false;

    void take(Bytes data) {
        for (MutableBytes& part : room) {
            const size_t piece = std::min(data.size(), part.size());
            part = put(part, data.first(piece));
            data = data.subspan(piece);
        }
    }
};

channel::DoorbellPage& doorbells() {
    return *pointer_to<channel::DoorbellPage>(process.block->facts.doorbell_page);
}

void ring_proxy() {
    channel::ring_and_wake(doorbells().proxy, process.block->facts.slot);
}

template <typename Attempt> void wait_for(Attempt attempt) {
    // Acquire: pairs with the proxy's increment, which follows whatever it did to the rings.
    for (uint32_t seen = 0; seen = news().load(std::memory_order_acquire), !attempt();) {
        await(seen, {&news(), seen}, never);
    }
}

void push(const channel::SystemRequest& request, Bytes payload) {
    wait_for([&] { return family->link.channels.out.push(bytes_of(request), payload); });
}

/// A reply's room may be in another address space, so each caller takes its own, and then wakes
/// those whose replies were behind it. The caller holds the lock.
void take_replies(Awaited& reply) {
    Link& link = family->link;
    bool has_taken = false;
    bool has_input = false;
    Bytes record;
    while (!(record = link.channels.in.peek()).empty() && !reply.is_whole) {
        Bytes data = record;
        const auto header = *take<channel::SystemReply>(data);
        if (header.caller == input_caller) {
            put(link.input_room, data);
            link.input = Bytes(link.input_room).first(data.size());
            link.input_has_ended = data.empty();
            link.input_is_asked = false;
            has_input = true;
        } else if (header.caller == reply.caller) {
            reply.take(data);
            reply.is_whole = header.is_last != 0;
        } else {
            break;
        }
        has_taken = true;
        if (link.channels.in.pop(record)) {
            ring_proxy();
        }
    }
    if (has_input || (has_taken && !record.empty())) {
        news()++;
        sys::kernel::wake(news());
    }
}

/// `send` sends the request.
template <typename Send> void call(Awaited reply, Send send) {
    {
        const LockGuard guard(family->link.sending);
        send();
    }
    ring_proxy();
    wait_for([&] {
        const LockGuard guard(family->link.receiving);
        take_replies(reply);
        return reply.is_whole;
    });
}

int64_t host_call(uint32_t caller, std::initializer_list<Bytes> parts, MutableBytes out) {
    int64_t result = -ENOSYS;
    if (!process.block) {
        return result;
    }
    call({caller, {mutable_bytes_of(result), out}}, [&] {
        channel::write_host_call(caller, parts,
                                 [](const channel::SystemRequest& record, Bytes piece) {
                                     push(record, piece);
                                     if (piece.size() == channel::largest_system_payload) {
                                         ring_proxy();
                                     }
                                 });
    });
    return result;
}

} // namespace

void connect() {
    if (process.block) {
        family->link.channels =
            channel::system_endpoint(process.block->from_rank, process.block->from_proxy);
    }
}

std::atomic<uint32_t>& news() {
    return doorbells().system_news[process.block->facts.slot];
}

void await(uint32_t seen, sys::WaitWord other, Nanoseconds deadline) {
    // The kernel's lock orders these for a proxy that has seen this thread asleep.
    process.block->state.awaiting_proxy.fetch_add(1, std::memory_order_relaxed);
    const std::array<sys::WaitWord, 2> words{{{&news(), seen}, other}};
    sys::kernel::wait_any(std::span(words).first(other.word == &news() ? 1 : 2), deadline);
    process.block->state.awaiting_proxy.fetch_sub(1, std::memory_order_relaxed);
}

void tell(Kind kind, uint64_t number, Bytes payload) {
    const LockGuard guard(family->link.sending);
    push({kind, input_caller, number}, payload);
    ring_proxy();
}

void ask(Kind kind, uint64_t number, Bytes payload, MutableBytes out) {
    const uint32_t caller = current_thread().id;
    call({caller, {out}}, [&] { push({kind, caller, number}, payload); });
}

int64_t ask_files(const formats::FileRequest& request, std::array<Bytes, 2> parts,
                  MutableBytes out) {
    return host_call(current_thread().id, {bytes_of(request), parts[0], parts[1]}, out);
}

/// The caller is not a thread's id, since an exec has two threads of one id for a moment. The new
/// one may even join before the old one has heard that it has started.
int64_t ask_processes(const formats::ProcessRequest& request, Bytes more) {
    const bool joins = request.kind == formats::ProcessRequest::Kind::join;
    const uint32_t number = 2 * request.child + (joins ? 1 : 0);
    return host_call(formats::process_caller | number % formats::process_caller,
                     {bytes_of(request), more}, {});
}

std::optional<size_t> take_input(MutableBytes out) {
    Link& link = family->link;
    if (!process.block) {
        return 0;
    }
    {
        const LockGuard guard(link.receiving);
        Awaited nothing{input_caller, {}};
        take_replies(nothing);
        if (!link.input.empty() || link.input_has_ended) {
            const Bytes part = link.input.first(std::min(out.size(), link.input.size()));
            put(out, part);
            link.input = link.input.subspan(part.size());
            link.input_has_ended &= out.empty(); // A terminal may have more after its end.
            return part.size();
        }
        if (std::exchange(link.input_is_asked, true)) {
            return std::nullopt;
        }
    }
    tell(Kind::read, link.input_room.size());
    return std::nullopt;
}

} // namespace barempi::liblinux::proxy
