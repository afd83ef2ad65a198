#include "libcore/node_client.h"

#include "libchannel/kernel_bell.h"

#include <cstdlib>

namespace barempi::core {

using Kind = Request::Kind;

Reply NodeClient::ask(const Request& request) {
    if (!server_.out.push(bytes_of(request))) {
        std::abort(); // The ring is empty between requests.
    }
    channel::ring_and_wake(link_.request_bell, 0);
    return *channel::wait_for(link_.reply_bell, [&] {
        const Bytes record = server_.in.peek();
        auto reply = barempi::load<Reply>(record);
        if (reply) {
            (void)server_.in.pop(record);
        }
        return reply;
    });
}

Resources NodeClient::resources() {
    const sys::NodeInfo& info = sys::kernel::info();
    return {info.core_count, info.total_pages * sys::page_size,
            info.free_pages.load(std::memory_order_relaxed) * sys::page_size};
}

std::optional<SharedMemory> NodeClient::allocate(size_t size, sys::Placement placement) {
    const Reply reply = ask({.kind = Kind::allocate, .range = {0, size}, .placement = placement});
    if (reply.failure != Failure::none) {
        return std::nullopt;
    }
    return SharedMemory(*this, {pointer_to(reply.address), size}, reply.physical);
}

void NodeClient::release(MutableBytes memory) {
    ask({.kind = Kind::release, .range = {address_of(memory.data()), 0}});
}

volatile std::byte* NodeClient::map_device(Range physical) {
    const Range pages{align_down(physical.begin, sys::page_size),
                      align_up(physical.end, sys::page_size)};
    const Reply reply = ask({.kind = Kind::map_device, .range = pages});
    return reply.failure == Failure::none ? pointer_to(reply.address + physical.begin - pages.begin)
                                          : nullptr;
}

Failure NodeClient::load(const Launch& launch) {
    std::string text;
    for (const auto* list : {&launch.arguments, &launch.environment}) {
        for (const std::string& word : *list) {
            text.append(word).push_back('\0');
        }
    }
    auto strings = allocate(text.size(), sys::Placement::anywhere);
    if (!strings) {
        return Failure::no_memory;
    }
    put(strings->bytes(), text_bytes(text));

    const Range block = launch.block.range();
    const uint64_t writable = block.begin + channel::block_read_only_size;
    const uint64_t image = address_of(launch.image.data());
    const LoadRequest request{.cores = launch.cores,
                              .image = {image, image + launch.image.size()},
                              .strings = strings->range(),
                              .argument_count = static_cast<uint32_t>(launch.arguments.size()),
                              .stack_size = launch.stack_size,
                              .loans = {Loan{{block.begin, writable}, sys::Access::read},
                                        Loan{{writable, block.end}, sys::Access::read_write},
                                        Loan{launch.board.range(), sys::Access::read_write}}};
    return ask({.kind = Kind::load, .slot = launch.slot, .load = request}).failure;
}

bool NodeClient::lend(unsigned slot, const SharedMemory& memory) {
    return ask({.kind = Kind::lend, .slot = slot, .range = memory.range()}).failure ==
           Failure::none;
}

void NodeClient::start(unsigned slot) {
    ask({.kind = Kind::start, .slot = slot});
}

void NodeClient::stop(unsigned slot) {
    ask({.kind = Kind::stop, .slot = slot});
}

void NodeClient::destroy(unsigned slot) {
    ask({.kind = Kind::destroy, .slot = slot});
}

std::optional<ProcessEnding> NodeClient::next_ending() {
    link_.ending_bell.take_pending([&](unsigned) { may_have_endings_ = true; });
    if (may_have_endings_) {
        const Reply reply = ask({.kind = Kind::next_ending});
        if (reply.ending.cause != sys::Cause::running) {
            return ProcessEnding{reply.slot, reply.ending};
        }
        may_have_endings_ = false;
    }
    return std::nullopt;
}

std::optional<uint64_t> NodeClient::rest() {
    // Acquire: pairs with the kernel's counting. There are never more restings than wakings, so if
    // these are equal, they were so between the two loads.
    const uint64_t restings = sys::kernel::info().rank_restings.load(std::memory_order_acquire);
    const uint64_t wakings = sys::kernel::info().rank_wakings.load(std::memory_order_acquire);
    return restings == wakings ? std::optional(wakings) : std::nullopt;
}

std::vector<ThreadView> NodeClient::inspect(unsigned slot) {
    std::vector<ThreadView> threads;
    for (uint32_t index = 0;
         index < most_viewed_threads &&
         ask({.kind = Kind::inspect, .slot = slot, .thread = index}).failure == Failure::none;
         index++) {
        const InspectedThread& seen = link_.inspected;
        threads.push_back({seen.registers,
                           seen.stack_is_missing != 0,
                           {seen.words.begin(), seen.words.begin() + seen.word_count}});
    }
    return threads;
}

void NodeClient::wake(const std::atomic<uint32_t>& word) {
    sys::kernel::wake(word);
}

} // namespace barempi::core
