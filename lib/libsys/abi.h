// The contract between the kernel and processes: call numbers, their types, the page of facts that
// every process can read, and the addresses that the kernel gives a meaning.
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
/// The one space in this slot has writable aliases of all others, and they have none of it.
constexpr unsigned overseer_slot = alias_slots;
constexpr unsigned max_spaces = 640;
constexpr unsigned max_wait_words = 4;
constexpr unsigned max_unmap_ranges = 128;
constexpr unsigned interrupt_lines = 8;
/// The most memory that is kept from applications, so that the servers can still work.
constexpr uint64_t server_reserve = 4 * mib;

namespace layout {

/// A process fits one entry of the top-level page table, so that one entry can alias all of it.
constexpr uint64_t process_size = 512 * gib;

// The kernel knows these ranges. What a process has at its other addresses is not its concern.
constexpr Range program{64 * kib, 128 * gib}; ///< The ELF file's segments, then the `brk` heap.
constexpr Range liblinux{509 * gib,
                         510 * gib};           ///< The code that handles the process's Linux calls.
constexpr Range archive{510 * gib, 511 * gib}; ///< The boot archive, which only servers have.
constexpr uint64_t node_info = process_size - 64 * kib;

/// Where address 0 of the process in an alias slot appears.
constexpr uint64_t alias(unsigned slot) {
    return (slot + 1) * process_size;
}

} // namespace layout

/// The number of the kernel's first call. Lower numbers are Linux's, and the kernel hands those to
/// the process's own handler.
constexpr uint64_t first_call = 0xba00;

/// Each comment lists the call's arguments, and after "->" its result; kernel.h explains them. Only
/// the first process may make the calls marked *, or name a space other than `self`.
enum class Call : uint64_t {
    log = first_call, ///< text, size, whether for the console too; for servers
    random,           ///< -> 32 random bits
    space_create,     ///< * priority, first core, core count -> space
    space_destroy,    ///< * space
    space_alias,      ///< * space, slot: it and all others in slots alias each other
    space_write,      ///< * space, address, size, source -> bytes done
    space_inspect,    ///< * space, Ending*
    space_stop,       ///< space, cause, code, address, instruction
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
    space_copy,     ///< * space, address, size, source space -> bytes done
    listen,         ///< word, tag, trap stack
    alert,          ///< word, tag, which bits of the tag count
    thread_trap,    ///< Trap*
    thread_resume,  ///< Registers*, whether to trap again at once
    port,           ///< number, size, whether to write, value -> what was read; for servers
    stage,          ///< kernel, its size, archive, its size; for servers
    restart,        ///< whether into what is staged; for servers
};

/// A call returns a value from 0 up, or one of these negated.
enum class Error : int64_t { none, invalid, denied, no_memory, bad_address, timed_out, alerted };

enum class SpaceId : uint64_t { self = UINT64_MAX };
enum class CoreId : uint32_t {};
/// A server's thread preempts an application's.
enum class Priority : uint64_t { server, application };
/// With `on_touch`, each page gets its frame when it is first accessed.
enum class Placement : uint64_t { anywhere, contiguous, on_touch };

/// All but the first hold for the thread's whole process.
enum class ThreadSetting : uint64_t {
    tls,
    linux_handler,
    trap_handler, ///< Where a thread goes when it is alerted.
    traps_faults, ///< Which Faults go there too, instead of stopping the process.
    alarm,        ///< The time at which the process's oldest thread is alerted.
    cpu_alarm,    ///< The process's CPU time at which its running thread is alerted.
};

/// After one in liblinux, none is trapped any more.
enum class Faults : uint64_t { none, of_program, all };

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
    arithmetic, ///< `code` is 1 for a floating-point trap.
    breakpoint,
    out_of_memory, ///< There was no frame for a page that is mapped `on_touch`.
    /// The process has ended, and its rank goes on. `code` is 1 if neighbours may still read it.
    left,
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
    case Cause::out_of_memory:
        return "out of memory";
    default:
        return "bad address";
    }
}

/// Why a process stopped.
struct Ending {
    /// This is the `address` if the processor does not report one, as after an access to a
    /// non-canonical address.
    static constexpr uint64_t unknown_address = UINT64_MAX;

    Cause cause = Cause::running;
    int32_t code = 0;
    uint64_t address = 0;
    uint64_t instruction = 0;
};

/// A thread's registers, without those of the vector unit.
struct Registers {
    std::array<uint64_t, 32> numbered{}; ///< The registers, in the order of their DWARF numbers.
    uint64_t instruction = 0;
    uint64_t stack = 0;
    uint64_t tls = 0;
    uint64_t flags = 0;
};

/// Where a thread has left its program for liblinux: at a Linux call, a fault or an alert.
struct Trap {
    Registers registers;
    Ending fault; ///< Its cause is `running` unless the thread has faulted.
};

/// A thread at one moment, as its program sees it: a thread in a Linux call appears at the place
/// where it made the call. In a process that has stopped, only the thread that stopped it can be
/// sampled.
struct ThreadSample {
    Registers registers;
    std::array<std::byte, 32 * kib> stack; ///< From the start of the stack pointer's page.
};

struct alignas(cache_line) CoreInfo {
    std::atomic<uint32_t> contended; ///< Another thread is ready here: spinning would starve it.
    std::atomic<uint32_t> entries;   ///< Counts the calls, faults and interrupts on this core.
};

struct PciInfo {
    /// Buses whose configuration spaces follow each other in memory, with 1 MiB for each.
    struct Segment {
        Range configuration;
        uint8_t first_bus = 0;
    };

    std::array<Segment, 16> segments{}; ///< Those that are not in use are empty.
    /// There are I/O ports, which also lead to the configuration spaces if no segment does.
    bool has_ports = false;
    Range window;               ///< Addresses for devices that the firmware left without any.
    uint64_t window_offset = 0; ///< What the processor adds to an address of the bus.
    /// A device raises line n by writing first_message + n here. If this is 0, all pins raise line
    /// 0.
    uint64_t message_address = 0;
    uint32_t first_message = 0;
};

/// What a Raspberry Pi has for its network. A controller that is there raises line 0.
struct PiInfo {
    uint64_t genet = 0; ///< The address of the Ethernet controller, or 0.
    uint64_t dwc2 = 0;  ///< That of the USB controller, likewise.
    std::array<uint8_t, 6> mac_address{};
};

/// Written by the kernel, and readable in every process at layout::node_info.
struct alignas(page_size) NodeInfo {
    uint64_t boot_ticks;
    uint64_t tick_ns_32; ///< The length of a tick in nanoseconds, times 2^32.
    std::array<char, 8> board;
    uint32_t core_count;
    /// The cores below this number share no physical core. The others are their further threads.
    uint32_t whole_cores;
    uint32_t numa_nodes;
    uint64_t total_pages;
    uint64_t archive_size;
    PciInfo pci;
    PiInfo pi;

    alignas(cache_line) std::atomic<uint64_t> free_pages;

    // For each of these events the kernel adds one to the counter, and wakes those who wait on it.
    // A level-triggered interrupt is then masked until a server waits for it again.
    std::atomic<uint32_t> stopped_spaces;
    std::array<std::atomic<uint32_t>, interrupt_lines> interrupts;
    /// Whether each space has stopped, indexed by SpaceId. An entry is set before `stopped_spaces`
    /// counts that space.
    std::array<std::atomic<bool>, max_spaces> has_stopped;

    /// How often a thread of an application has started or woken, and how often one has ended or
    /// gone to sleep without a deadline. An alarm counts like a thread while it is set. While the
    /// two are equal, no application runs until a server wakes it.
    std::atomic<uint64_t> application_wakeups;
    std::atomic<uint64_t> application_sleeps;

    std::array<CoreInfo, max_cores> cores;

    /// `log` is a ring of the latest lines, and `log_size` counts all that was ever written to it.
    /// Only core 0 writes them.
    std::atomic<uint64_t> log_size;
    std::array<char, 16 * kib> log;

    Nanoseconds time_at(uint64_t ticks) const {
        return static_cast<uint64_t>(__uint128_t{ticks - boot_ticks} * tick_ns_32 >> 32);
    }
};

/// The start of a flat kernel. Every release has this header, and needs at most `room` bytes from
/// there on, since any release may be asked to start any other (docs/protocols.md).
struct KernelHeader {
    static constexpr uint64_t room = 4 * mib;

    std::array<std::byte, 32> machines_own;
    std::array<char, 16> kind; ///< "BareMPI", a blank, and the name of its board.
    uint64_t size;
};

/// The start of the boot archive (libimage/archive.h).
struct ArchiveHeader {
    static constexpr std::array<char, 8> our_magic{'B', 'a', 'r', 'e', 'M', 'P', 'I', '2'};

    std::array<char, 8> magic;
    uint32_t size;
    uint32_t file_count;
    uint32_t most_cores; ///< The most cores to start, or 0 for all. QEMU's Pi always has four.
};

/// The boot loader puts the files that people edit right after the archive, and they take at most
/// this much.
constexpr uint64_t largest_archive_trailer = 64 * kib;

} // namespace barempi::sys
