#include "liblinux/proxy.h"

#include "libchannel/kernel_bell.h"
#include "liblinux/family.h"

namespace barempi::liblinux::proxy {
namespace {

using formats::FileRequest;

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
            ring();
        }
    }
    if (has_input || (has_taken && !record.empty())) {
        news()++;
        sys::kernel::wake(news());
    }
}

void await_reply(Awaited reply) {
    wait_for([&] {
        const LockGuard guard(family->link.receiving);
        take_replies(reply);
        return reply.is_whole;
    });
}

/// No other thread's requests come between those that `send` sends.
template <typename Send> void send_together(Send send) {
    {
        const LockGuard guard(family->link.sending);
        send();
    }
    ring();
}

void push_host_call(uint32_t caller, std::initializer_list<Bytes> parts) {
    channel::write_host_call(caller, parts, [](const channel::SystemRequest& record, Bytes piece) {
        push(record, piece);
        if (piece.size() == channel::largest_system_payload) {
            ring();
        }
    });
}

int64_t await_result(uint32_t caller, MutableBytes out) {
    int64_t result = 0;
    await_reply({caller, {mutable_bytes_of(result), out}});
    return result;
}

int64_t host_call(uint32_t caller, std::initializer_list<Bytes> parts, MutableBytes out) {
    if (!process.block) {
        return -ENOSYS;
    }
    send_together([&] { push_host_call(caller, parts); });
    return await_result(caller, out);
}

/// Sends a request for each piece of `bytes`, and only then takes the replies.
int64_t transfer_batch(FileRequest request, MutableBytes bytes) {
    const uint32_t caller = current_thread().id;
    const bool writes = request.kind == FileRequest::Kind::write;
    auto for_each_piece = [&](auto visit) {
        MutableBytes rest = bytes;
        do {
            const size_t size = std::min(rest.size(), FileRequest::largest_transfer);
            visit(std::exchange(rest, rest.subspan(size)).first(size));
        } while (!rest.empty());
    };
    send_together([&] {
        for_each_piece([&](MutableBytes piece) {
            auto& [size, offset, is_sequel] = request.numbers;
            size = std::ssize(piece);
            push_host_call(caller, {bytes_of(request), writes ? piece : Bytes{}});
            offset += offset < 0 ? 0 : size;
            is_sequel = 1;
        });
    });
    int64_t moved = 0;
    for_each_piece([&](MutableBytes piece) {
        const int64_t result = await_result(caller, writes ? MutableBytes{} : piece);
        moved += result > 0 || moved == 0 ? result : 0;
    });
    return moved;
}

} // namespace

void connect() {
    if (process.block) {
        family->link.channels =
            channel::system_endpoint(process.block->from_rank, process.block->from_proxy);
    }
}

void ring() {
    channel::ring_and_wake(doorbells().proxy, process.block->facts.slot);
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
    ring();
}

void ask(Kind kind, uint64_t number, Bytes payload, MutableBytes out) {
    const uint32_t caller = current_thread().id;
    send_together([&] { push({kind, caller, number}, payload); });
    await_reply({caller, {out}});
}

int64_t ask_files(const formats::FileRequest& request, std::array<Bytes, 2> parts,
                  MutableBytes out) {
    return host_call(current_thread().id, {bytes_of(request), parts[0], parts[1]}, out);
}

/// The proxy may have to hold a whole batch, so on a full node that is a single request.
int64_t transfer(FileRequest::Kind kind, int32_t file, MutableBytes bytes, int64_t offset) {
    constexpr size_t largest_call = 0x7ffff000; // As on Linux.
    constexpr size_t plenty = 64 * mib;
    MutableBytes rest = bytes.first(std::min(bytes.size(), largest_call));
    int64_t done = 0;
    do {
        const uint64_t free = sys::kernel::info().free_pages.load(std::memory_order_relaxed);
        const size_t requests = free * sys::page_size >= plenty ? 8 : 1;
        const size_t size = std::min(rest.size(), requests * FileRequest::largest_transfer);
        const int64_t moved =
            transfer_batch({kind, file, {0, offset < 0 ? -1 : offset + done}}, rest.first(size));
        if (moved < 0) {
            return done > 0 ? done : moved;
        }
        done += moved;
        rest = static_cast<size_t>(moved) < size ? MutableBytes{} : rest.subspan(size);
    } while (!rest.empty());
    return done;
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
