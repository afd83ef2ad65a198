// Bringing up a Raspberry Pi 3: its memory, its boot archive and its other cores.
#include "kernel/arch/aarch64/cpu.h"
#include "kernel/board/rpi3/console.h"
#include "kernel/board/rpi3/firmware.h"
#include "kernel/board/rpi3/interrupts.h"
#include "kernel/board/rpi3/random.h"
#include "kernel/board/rpi3/registers.h"
#include "kernel/entry.h"
#include "kernel/log.h"
#include "kernel/scheduler.h"
#include "sys_arch.h"

namespace barempi::kernel::board {

extern "C" const std::byte image_end[];

namespace {

constexpr unsigned board_cores = 4;

constinit BootFacts boot_facts;
constinit unsigned core_count = board_cores;
constinit std::atomic<unsigned> cores_started = 1;

/// config.txt names the archive's address. Only a device tree would tell its size, and the header
/// saves us from needing one.
void find_memory_and_archive() {
    constexpr uint64_t begin = sys::rpi3::archive_address;
    const auto& header = *static_cast<const sys::ArchiveHeader*>(arch::direct_map({begin}));
    if (header.magic != sys::ArchiveHeader::our_magic) {
        panic("the firmware has loaded no boot archive; write the card again");
    }
    if (header.most_cores != 0) {
        core_count = std::min(header.most_cores, board_cores);
    }
    const uint64_t end = align_up(begin + header.size + sys::largest_archive_trailer, page_size);
    const uint64_t memory_end = align_down(firmware::memory().end, page_size);
    if (end >= memory_end) {
        panic("too little memory to boot");
    }
    boot_facts.archive = {begin, end};
    (void)boot_facts.memory.add({arch::image_address(image_end).value, begin});
    (void)boot_facts.memory.add({end, memory_end});
}

/// The firmware's cores poll a table, with their caches off, whenever an event wakes them.
void start_secondaries() {
    constexpr Physical spin_table{0xd8};
    const std::span entries(static_cast<uint64_t*>(arch::direct_map(spin_table)), board_cores);
    std::ranges::fill(entries, arch::image_address(arch::core_entry).value);
    sys::arch::flush_cache(std::as_bytes(entries));
    asm volatile("sev");
    const Nanoseconds deadline = now() + 10 * second;
    // Acquire: pairs with the increment in board_main.
    while (cores_started.load(std::memory_order_acquire) < core_count) {
        if (now() > deadline) {
            panic("only ", cores_started.load(), " of ", core_count, " cores have started");
        }
        sys::arch::relax();
    }
}

[[noreturn]] void halt() {
    for (;;) {
        asm volatile("wfi");
    }
}

} // namespace

void board_main(uint32_t core) {
    if (core >= core_count) {
        halt();
    }
    start_interrupts(join_cores(sys::CoreId{core}).id);
    if (core != 0) {
        cores_started.fetch_add(1, std::memory_order_release);
        arch::idle();
    }
    firmware::run_at_full_speed();
    start_console();
    prepare_interrupts();
    start_generator();
    find_memory_and_archive();
    boot(boot_facts);
}

void start(sys::NodeInfo& info) {
    arch::start_clock(info);
    start_secondaries();
    firmware::power_usb();
    info.mac_address = firmware::mac_address();
}

/// The watchdog's ticks are 15 µs, so the console has the time to drain.
void reset() {
    constexpr uint32_t password = 0x5a000000;
    constexpr uint32_t full_reset = 0x20;
    constexpr uint32_t ticks = 1000;
    peripheral(0x100024).write(password | ticks);
    peripheral(0x10001c).write(password | full_reset);
    halt();
}

} // namespace barempi::kernel::board
