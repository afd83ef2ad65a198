// The contract between the kernel and processes: call numbers, their types, the page of facts that
// every process can read, and the layout of an address space.
#pragma once

#include "libbase/bytes.h"
#include "libbase/range_set.h"
#include "libbase/time.h"

#include <array>
#include <atomic>

namespace barempi::sys {

constexpr uint64_t page_size = 4 * kib;
constexpr uint64_t large_page_size = 2 * mib;
constexpr unsigned max_cores = 64;
constexpr unsigned alias_slots = 128;
constexpr unsigned max_spaces = alias_slots + 8;
constexpr unsigned max_wait_words = 4;
constexpr unsigned max_unmap_ranges = 128;
constexpr unsigned interrupt_lines = 8;
/// The most memory that is kept from ranks, so that the servers can carry their output.
constexpr uint64_t server_reserve = 4 * mib;

namespace layout {

/// A process fits one entry of the top-level page table, so that one entry can alias all of it.
constexpr uint64_t process_size = 512 * gib;

constexpr Range program{64 * kib, 128 * gib}; ///< The ELF file's segments, then the `brk` heap.
constexpr Range mappings{128 * gib, 384 * gib};
constexpr Range shared{384 * gib, 448 * gib}; ///< Lent at the same address to all who share it.
constexpr uint64_t outbox = 448 * gib;        ///< A rank's rings to its neighbours.
constexpr Range stack{476 * gib, 508 * gib};  ///< Its top part. The rest is the guard.
constexpr Range liblinux{509 * gib, 510 * gib};
constexpr Range archive{510 * gib, 511 * gib}; ///< The boot archive, for servers.
constexpr uint64_t core_link = 511 * gib;      ///< The proxy's channels to the core server.
constexpr uint64_t node_info = process_size - 64 * kib;

/// Where address 0 of the process in an alias slot appears.
constexpr uint64_t alias(unsigned slot) {
    return (slot + 1) * process_size;
}

} // namespace layout

/// Lower numbers are Linux's: the kernel hands those to the process's own handler.
constexpr uint64_t first_call = 0xba00;

/// Only the first process may make the calls marked *, or name a space other than `self`.
enum class Call : uint64_t {
    log = first_call, ///< text, size, whether for the console too; for servers
    random,           ///< -> 32 random bits
    space_create,     ///< * priority, first core, core count -> space
    space_destroy,    ///< * space
    space_alias,      ///< * space, slot: it and all others in slots alias each other
    space_write,      ///< * space, address, size, source -> bytes done
    space_inspect,    ///< * space, Ending*
    space_stop,       ///< space, cause, code
    map,              ///< space, address, size, access, placement -> bytes done
    lend,             ///< * space, address, size, access, source -> bytes done
    map_device,       ///< * space, address, size, physical address
    unmap,            ///< space, Range*, count
    protect,          ///< space, address, size, access
    translate,        ///< * address -> physical address
    thread_create,    ///< space, core, entry, stack, argument
    thread_set,       ///< setting, value
    wait,             ///< WaitWord*, count, deadline
    wake, ///< word, most threads, how long a server may wait for this core -> threads woken
    yield,
    thread_exit,    ///< word to clear and wake once the thread is gone, or null
    cpu_time,       ///< whether of the whole process -> nanoseconds
    space_read,     ///< * space, address, size, destination
    thread_inspect, ///< * space, index, ThreadSample* -> how many bytes of its stack that holds
    flush_tlb,      ///< of the caller's core
    move,           ///< space, address, size, new address
};

/// A call returns a value from 0 up, or one of these negated.
enum class Error : int64_t { none, invalid, denied, no_memory, bad_address, timed_out };

enum class SpaceId : uint64_t { self = UINT64_MAX };
enum class CoreId : uint32_t {};
enum class Priority : uint64_t { server, rank };
enum class Placement : uint64_t { anywhere, contiguous };
enum class ThreadSetting : uint64_t { tls, linux_handler };

/// The bits are those of Linux's PROT_ flags.
enum class Access : uint8_t { none = 0, read = 1, read_write = 3, read_execute = 5, all = 7 };

constexpr bool allows(Access granted, Access wanted) {
    return (static_cast<unsigned>(wanted) & ~static_cast<unsigned>(granted)) == 0;
}

constexpr Access make_access(bool read, bool write, bool execute) {
    return Access((read || write || execute ? 1 : 0) | (write ? 2 : 0) | (execute ? 4 : 0));
}

/// `wait` sleeps only while every word still holds the value expected.
struct WaitWord {
    const std::atomic<uint32_t>* word;
    uint32_t expected;
};

enum class Cause : uint32_t {
    running,
    exited,    ///< `code` is the status.
    signalled, ///< `code` is the number of a Linux signal.
    bad_address,
    stack_overflow,
    illegal_instruction,
    arithmetic,
    breakpoint,
};

constexpr std::string_view describe(Cause cause) {
    switch (cause) {
    case Cause::running:
        return "running";
    case Cause::exited:
        return "exit";
    case Cause::signalled:
        return "signal";
    case Cause::stack_overflow:
        return "stack overflow";
    case Cause::illegal_instruction:
        return "illegal instruction";
    case Cause::arithmetic:
        return "division by zero or another arithmetic error";
    case Cause::breakpoint:
        return "breakpoint";
    default:
        return "bad address";
    }
}

/// Why a process stopped.
struct Ending {
    /// The processor does not say, as for an address that no page could have.
    static constexpr uint64_t unknown_address = UINT64_MAX;

    Cause cause = Cause::running;
    int32_t code = 0;
    uint64_t address = 0;
    uint64_t instruction = 0;
};

/// What it takes to unwind a thread's stack.
struct Registers {
    std::array<uint64_t, 32> numbered{}; ///< As DWARF numbers them.
    uint64_t instruction = 0;
    uint64_t stack = 0;
    uint64_t tls = 0;
};

/// A thread at one moment, as its program sees it: in a Linux call, it is where it made the call.
/// Of a process that has stopped, the only one is the thread that stopped it.
struct ThreadSample {
    Registers registers;
    std::array<std::byte, 32 * kib> stack; ///< From the start of the stack pointer's page.
};

struct alignas(cache_line) CoreInfo {
    std::atomic<uint32_t> contended; ///< Another thread is ready here: spinning would starve it.
    std::atomic<uint32_t> entries;   ///< Into the kernel: calls, faults and interrupts.
};

struct PciInfo {
    uint64_t configuration = 0; ///< Of bus 0 in the memory-mapped configuration space, or 0.
    uint64_t bus_count = 0;
    Range window;                 ///< Addresses for devices that the firmware left without any.
    uint64_t message_address = 0; ///< A device raises line n by writing first_message + n here.
    uint32_t first_message = 0;
};

/// Written by the kernel, and readable in every process at layout::node_info.
struct alignas(page_size) NodeInfo {
    uint64_t boot_ticks;
    uint64_t tick_ns_32; ///< The length of a tick in nanoseconds, times 2^32.
    uint32_t core_count;
    uint64_t total_pages;
    uint64_t archive_size;
    PciInfo pci;
    std::array<uint8_t, 6> mac_address; ///< For a card that has none of its own.

    alignas(cache_line) std::atomic<uint64_t> free_pages;

    // The kernel adds one, then wakes the word's waiters. An interrupt line that stays raised is
    // masked from then until a server waits for it again.
    std::atomic<uint32_t> stopped_spaces;
    std::array<std::atomic<uint32_t>, interrupt_lines> interrupts;
    /// By SpaceId. It is set before `stopped_spaces` counts that space.
    std::array<std::atomic<bool>, max_spaces> has_stopped;

    /// How often a rank's thread has begun to run, and how often one has ended or begun to wait
    /// without a deadline. While they are equal, only a server can set a rank going again.
    std::atomic<uint64_t> rank_wakings;
    std::atomic<uint64_t> rank_restings;

    std::array<CoreInfo, max_cores> cores;

    /// A ring of the latest lines. Only core 0 writes it.
    std::atomic<uint64_t> log_size;
    std::array<char, 16 * kib> log;

    Nanoseconds time_at(uint64_t ticks) const {
        return static_cast<uint64_t>(__uint128_t{ticks - boot_ticks} * tick_ns_32 >> 32);
    }
};

/// The start of the boot archive (libcore/archive.h).
struct ArchiveHeader {
    static constexpr std::array<char, 8> our_magic{'B', 'a', 'r', 'e', 'M', 'P', 'I', '2'};

    std::array<char, 8> magic;
    uint32_t size;
    uint32_t file_count;
    uint32_t most_cores; ///< For an emulator that cannot leave any out; 0 for all.
};

/// The boot loader puts the files that people edit right after the archive.
constexpr uint64_t largest_archive_trailer = 64 * kib;

/// Our entries in a process's auxiliary vector.
namespace auxiliary {
constexpr uint64_t heap = 0xba00; ///< Where the `brk` heap begins.
constexpr uint64_t stack_size = 0xba01;
constexpr uint64_t channel_block = 0xba02;  ///< ADDRESS of `--slave ADDRESS RANK COUNT`.
constexpr uint64_t rank_and_count = 0xba03; ///< RANK << 32 | COUNT.
} // namespace auxiliary

} // namespace barempi::sys
