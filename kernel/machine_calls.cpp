// The calls with which a server reaches I/O ports, and restarts the node.
#include "kernel/calls.h"

namespace barempi::kernel::calls {
namespace {

/// A PC's kernel copies itself to 1 MiB, so it is staged above all that.
constexpr Physical lowest_stage{8 * mib};

struct Staged {
    FrameRun frames;
    Physical kernel;
    Range archive;
};

constinit std::optional<Staged> staged;

MutableBytes memory_at(Physical address, uint64_t size) {
    return {static_cast<std::byte*>(Memory::at(address)), size};
}

} // namespace

CallResult port(const Caller& caller) {
    [[maybe_unused]] const auto [number, size, writes, value, unused] = caller.arguments;
    const auto result = arch::access_port(
        number, size, writes != 0 ? std::optional<uint32_t>(value) : std::nullopt);
    return result ? CallResult(uint64_t{*result}) : Error::invalid;
}

CallResult stage(const Caller& caller) {
    [[maybe_unused]] const auto [kernel, kernel_size, archive, archive_size, unused] =
        caller.arguments;
    const Space& space = caller.thread.space;
    sys::KernelHeader header{};
    if (kernel_size < sizeof header || kernel_size > header.room ||
        archive_size > sys::layout::archive.size() ||
        !space.read({kernel}, mutable_bytes_of(header)) || header.kind != image_begin.kind ||
        header.size != kernel_size) {
        return Error::invalid;
    }
    if (staged) {
        Memory::free(std::exchange(staged, std::nullopt)->frames);
    }
    const auto frames = Memory::allocate_from(lowest_stage, large_page_size + header.room +
                                                                align_up(archive_size, page_size));
    if (!frames) {
        return Error::no_memory;
    }
    const Physical first{align_up(frames->first.value, large_page_size)};
    const Physical second = first + header.room;
    if (!space.read({kernel}, memory_at(first, kernel_size)) ||
        !space.read({archive}, memory_at(second, archive_size))) {
        Memory::free(*frames);
        return Error::bad_address;
    }
    staged = {*frames, first, {second.value, second.value + archive_size}};
    return success;
}

CallResult restart(const Caller& caller) {
    if (caller.arguments[0] == 0) {
        board::reset();
    }
    if (staged) {
        board::hand_over(staged->kernel, staged->archive);
    }
    return Error::invalid;
}

} // namespace barempi::kernel::calls
