// Starts the kernel from what the board has found, and then the first process. The kernel parses no
// ELF: the build flattens the core server into the kernel image, and the core server loads
// everything else.
#include "kernel/entry.h"
#include "kernel/log.h"
#include "kernel/scheduler.h"
#include "kernel/space.h"

namespace barempi::kernel {

/// The start of the flattened core server; server/core/core.ld writes it.
struct FlatImage {
    uint64_t entry;
    uint64_t code; ///< The image's own address. Code and constants run from here up to `data`.
    uint64_t data; ///< Zeroed data, which ends with the stack.
    uint64_t end;
};

extern "C" const FlatImage core_server_image;

namespace {

void require(bool had_memory) {
    if (!had_memory) {
        panic("too little memory to boot");
    }
}

void lend(Space& space, Range range, Physical frames, Access access) {
    require(space.pages().insert({range.begin}, range.size(),
                                 {frames, access, Backing::borrowed}) == range.size());
}

void start_core_server(Range archive) {
    const FlatImage& image = core_server_image;
    Core& core = this_core();
    auto id = Space::create({sys::Priority::server, core.mask()});
    require(static_cast<bool>(id));
    Space& space = *Space::find(*id);

    lend(space, {image.code, image.data}, arch::image_address(&image), Access::read_execute);
    const uint64_t archive_address = sys::layout::archive.begin;
    lend(space, {archive_address, archive_address + align_up(archive.size(), page_size)},
         Physical{archive.begin}, Access::read);
    auto data = Memory::allocate_for({}, image.end - image.data, sys::Placement::contiguous,
                                     core.numa_node);
    require(data.has_value());
    Memory::zero(*data);
    lend(space, {image.data, image.end}, data->first, Access::read_write);

    require(space.start_thread(core, {image.entry}, {image.end}, 0) == Error::none);
}

} // namespace

void boot(BootFacts& facts) {
    if (facts.archive.size() == 0 || facts.archive.size() > sys::layout::archive.size() ||
        facts.archive.begin % page_size != 0) {
        panic("the boot loader gave no usable boot archive");
    }
    Memory::start(facts.memory, facts.numa);
    board::start(node_info);

    lock_kernel();
    node_info.core_count = cores().size();
    if (node_info.whole_cores == 0) {
        node_info.whole_cores = node_info.core_count;
    }
    node_info.numa_nodes = std::max(node_info.numa_nodes, 1U);
    node_info.archive_size = facts.archive.size();
    start_core_server(facts.archive);
    leave_kernel();
}

} // namespace barempi::kernel
