#include "libcore/node_client.h"

#include "libchannel/kernel_bell.h"
#include "libcore/guarded_copy.h"

#include <cstdlib>

namespace barempi::core {
namespace {

using Kind = CoreRequest::Kind;

Range range_of(Bytes bytes) {
    return {address_of(bytes.data()), address_of(bytes.data()) + bytes.size()};
}

} // namespace

/// The queue gets its full size now, because destructors add to it, and they must not fail for lack
/// of memory.
NodeClient::NodeClient() {
    removals_.reserve(2 * sys::max_spaces + most_allocations);
    catch_faults_of_copies();
}

bool NodeClient::read(unsigned slot, uint64_t address, MutableBytes out) {
    return fits(address, out.size(), sys::layout::process_size) &&
           guarded_copy(out.data(), pointer_to(sys::layout::alias(slot) + address), out.size());
}

bool NodeClient::write(unsigned slot, uint64_t address, Bytes data) {
    return fits(address, data.size(), sys::layout::process_size) &&
           guarded_copy(pointer_to(sys::layout::alias(slot) + address), data.data(), data.size());
}

CoreReply NodeClient::ask(const CoreRequest& request) {
    if (!server_.out.push(bytes_of(request))) {
        std::abort(); // The ring is empty between requests.
    }
    channel::ring_and_wake(link_.request_bell, 0);
    return *channel::wait_for(link_.reply_bell, [&] {
        const Bytes record = server_.in.peek();
        auto reply = barempi::load<CoreReply>(record);
        if (reply) {
            (void)server_.in.pop(record);
        }
        return reply;
    });
}

CoreReply NodeClient::ask_for_memory(const CoreRequest& request) {
    const CoreReply reply = ask(request);
    if (reply.failure != Failure::no_memory || !is_freeing()) {
        return reply;
    }
    free_all();
    return ask(request);
}

std::optional<SharedMemory> NodeClient::ask_for_shared_memory(const CoreRequest& request) {
    const CoreReply reply = ask_for_memory(request);
    if (reply.failure != Failure::none) {
        return std::nullopt;
    }
    return SharedMemory(*this, {pointer_to(reply.address), request.range.size()}, reply.physical);
}

/// Sends a few of the queued requests. One that comes back unfinished has already done a slice's
/// worth of work, so the batch ends there.
void NodeClient::free_some() {
    constexpr size_t batch = 16;
    size_t done = 0;
    for (; done < std::min(batch, removals_.size()); done++) {
        Removal& next = removals_[done];
        const CoreReply reply = ask({.kind = next.kind,
                                     .slot = next.slot,
                                     .space = next.space,
                                     .range = {next.address, 0}});
        if (reply.is_unfinished) {
            next.slot = reply.slot;
            break;
        }
    }
    removals_.erase(removals_.begin(), removals_.begin() + static_cast<ptrdiff_t>(done));
}

void NodeClient::free_all() {
    while (is_freeing()) {
        free_some();
        show_sign_of_life();
    }
}

Resources NodeClient::resources() {
    const sys::NodeInfo& info = sys::kernel::info();
    return {info.core_count, info.total_pages * sys::page_size,
            info.free_pages.load(std::memory_order_relaxed) * sys::page_size, info.whole_cores,
            info.numa_nodes};
}

std::optional<SharedMemory> NodeClient::allocate(size_t size, sys::Placement placement) {
    return ask_for_shared_memory(
        {.kind = Kind::allocate, .range = {0, size}, .placement = placement});
}

std::optional<SharedMemory> NodeClient::reserve(size_t size) {
    return ask_for_shared_memory({.kind = Kind::reserve, .range = {0, size}});
}

bool NodeClient::commit(Range slice) {
    return ask_for_memory({.kind = Kind::commit, .range = slice}).failure == Failure::none;
}

void NodeClient::release(MutableBytes memory) {
    removals_.push_back({.kind = Kind::release, .address = address_of(memory.data())});
}

volatile std::byte* NodeClient::map_device(Range physical) {
    const Range pages{align_down(physical.begin, sys::page_size),
                      align_up(physical.end, sys::page_size)};
    const CoreReply reply = ask({.kind = Kind::map_device, .range = pages});
    return reply.failure == Failure::none ? pointer_to(reply.address + physical.begin - pages.begin)
                                          : nullptr;
}

uint64_t NodeClient::footprint(Bytes image, uint64_t stack_size) {
    CoreRequest request{.kind = Kind::measure};
    request.load.image = range_of(image);
    request.load.stack_size = stack_size;
    return ask(request).size;
}

Failure NodeClient::load(const Launch& launch) {
    free_all(); // The slot's last process may still be there.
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
    const LoadRequest request{.cores = launch.cores,
                              .image = range_of(launch.image),
                              .strings = strings->range(),
                              .argument_count = static_cast<uint32_t>(launch.arguments.size()),
                              .stack_size = launch.stack_size,
                              .overcommits = launch.overcommits,
                              .loans = {Loan{{block.begin, writable}, sys::Access::read},
                                        Loan{{writable, block.end}, sys::Access::read_write},
                                        Loan{launch.doorbells.range(), sys::Access::read_write}}};
    return ask({.kind = Kind::load, .slot = launch.slot, .load = request}).failure;
}

Progress NodeClient::populate(unsigned slot) {
    return populate_child({slot, 0});
}

Failure NodeClient::fork(RankSpace child, uint32_t parent, const ForkRequest& request) {
    return ask_for_memory({.kind = Kind::fork,
                           .slot = child.slot,
                           .space = child.number,
                           .parent = parent,
                           .fork = request})
        .failure;
}

Failure NodeClient::exec(RankSpace child, uint32_t parent, const Exec& program) {
    const auto strings = allocate(program.strings.size(), sys::Placement::anywhere);
    if (!strings) {
        return Failure::no_memory;
    }
    put(strings->bytes(), program.strings);
    return ask_for_memory({.kind = Kind::exec,
                           .slot = child.slot,
                           .space = child.number,
                           .parent = parent,
                           .load = {{},
                                    range_of(program.image),
                                    strings->range(),
                                    program.argument_count,
                                    program.stack_size,
                                    program.overcommits,
                                    {}}})
        .failure;
}

Progress NodeClient::populate_child(RankSpace child) {
    const CoreReply reply =
        ask_for_memory({.kind = Kind::populate, .slot = child.slot, .space = child.number});
    if (reply.failure != Failure::none) {
        return Progress::no_memory;
    }
    return reply.is_unfinished ? Progress::unfinished : Progress::finished;
}

bool NodeClient::lend(unsigned slot, Range slice) {
    return ask({.kind = Kind::lend, .slot = slot, .range = slice}).failure == Failure::none;
}

bool NodeClient::lend_file(RankSpace space, Range slice, uint64_t address, sys::Access access) {
    const CoreRequest request{.kind = Kind::lend_file,
                              .slot = space.slot,
                              .space = space.number,
                              .range = slice,
                              .address = address,
                              .access = access};
    return ask(request).failure == Failure::none;
}

void NodeClient::start(unsigned slot) {
    start_child({slot, 0});
}

void NodeClient::start_child(RankSpace child) {
    ask({.kind = Kind::start, .slot = child.slot, .space = child.number});
}

void NodeClient::join(RankSpace space) {
    ask({.kind = Kind::join, .slot = space.slot, .space = space.number});
}

bool NodeClient::catches(unsigned /*slot*/, const channel::RankState& state, int signal) {
    return (state.signals_caught >> (signal - 1) & 1) != 0;
}

void NodeClient::signal(unsigned /*slot*/, channel::RankState& state, int signal) {
    state.signals_sent |= uint64_t{1} << (signal - 1);
    alert(state);
}

void NodeClient::alert(const channel::RankState& state) {
    sys::kernel::alert(state.alert_word);
}

void NodeClient::destroy_space(RankSpace space) {
    removals_.push_back({.kind = Kind::destroy_one, .slot = space.slot, .space = space.number});
}

void NodeClient::stop(unsigned slot) {
    removals_.push_back({.kind = Kind::stop, .slot = slot});
}

void NodeClient::destroy(unsigned slot) {
    removals_.push_back({.kind = Kind::destroy, .slot = slot});
}

std::optional<ProcessEnding> NodeClient::next_ending() {
    link_.ending_bell.take_pending([&](unsigned) { may_have_endings_ = true; });
    // An ending may be that of a rank whose destruction is still in the queue.
    if (may_have_endings_ && std::ranges::count(removals_, Kind::destroy, &Removal::kind) == 0) {
        const CoreReply reply = ask({.kind = Kind::next_ending});
        if (reply.ending.cause != sys::Cause::running) {
            return ProcessEnding{reply.slot, reply.ending, reply.space};
        }
        may_have_endings_ = false;
    }
    return std::nullopt;
}

std::optional<uint64_t> NodeClient::quiescent_epoch() {
    // Acquire: pairs with the kernel's counting. There are never more sleeps than wakeups, so if
    // these are equal, they were so between the two loads.
    const uint64_t sleeps = sys::kernel::info().application_sleeps.load(std::memory_order_acquire);
    const uint64_t wakeups =
        sys::kernel::info().application_wakeups.load(std::memory_order_acquire);
    return sleeps == wakeups && !is_freeing() ? std::optional(wakeups) : std::nullopt;
}

std::vector<formats::ThreadView>
NodeClient::inspect(RankSpace space, std::span<const formats::CodeMapping> libraries) {
    link_.inspected.code_count = std::min(libraries.size(), most_code_ranges);
    std::ranges::transform(libraries.first(link_.inspected.code_count),
                           link_.inspected.code.begin(), &formats::CodeMapping::pages);
    std::vector<formats::ThreadView> threads;
    for (uint32_t index = 0;
         index < formats::most_viewed_threads &&
         ask({.kind = Kind::inspect, .slot = space.slot, .space = space.number, .thread = index})
                 .failure == Failure::none;
         index++) {
        const InspectedThread& seen = link_.inspected;
        threads.push_back({seen.registers,
                           seen.stack_is_missing != 0,
                           {seen.words.begin(), seen.words.begin() + seen.word_count}});
        threads.back().choose_libraries(libraries);
    }
    return threads;
}

void NodeClient::wake(const std::atomic<uint32_t>& word) {
    sys::kernel::wake(word);
}

} // namespace barempi::core
