// What the proxy asks of the core server, and the channels that carry it. One request is under way
// at a time, and each gets one CoreReply. The proxy waits for that, so no request takes long: work
// that grows with a size is cut into slices, and the proxy goes round its loop between them.
#pragma once

#include "libchannel/block.h"
#include "libcore/stack_words.h"

namespace barempi::core {

enum class Failure : uint32_t { none, invalid, no_memory, bad_program, wrong_machine };

/// The most memory that one request clears, copies or lends. It is a whole number of large pages.
constexpr uint64_t slice_size = 4 * mib;
constexpr size_t most_cached_files = 4096;
/// How many pieces of shared memory can exist at a time.
constexpr size_t most_allocations = 512 + channel::most_segments + most_cached_files;
/// How many ranges of libraries' code a backtrace looks for.
constexpr size_t most_code_ranges = 1024;

/// One of a rank's address spaces. The rank starts with number 0, and numbers the others itself.
struct RankSpace {
    uint32_t slot = 0;
    uint32_t number = 0;

    bool operator==(const RankSpace&) const = default;
};

/// How many address spaces the ranks of a node may have beyond their first.
constexpr size_t most_children = sys::max_spaces - channel::max_slots - 8;

/// A part of the shared memory that a process gets, at the same address.
struct Loan {
    Range range;
    sys::Access access;
};

struct LoadRequest {
    channel::Cores cores;
    Range image;   ///< The ELF file, in shared memory that stays until the process is destroyed.
    Range strings; ///< In shared memory: the arguments, then the environment, each ended by NUL.
    uint32_t argument_count;
    uint64_t stack_size;
    bool overcommits; ///< Its zeroed data and its stack get their memory on the first touch.
    std::array<Loan, 3> loans;
};

struct ForkRequest {
    uint64_t entry;
    uint64_t stack;
    Range unused; ///< A part of the stack that is not copied, and gets memory on the first touch.
};

struct CoreRequest {
    enum class Kind : uint32_t {
        allocate,   ///< Allocates `range.size()` bytes of shared memory -> address, physical
        reserve,    ///< Reserves addresses for `range.size()` bytes of shared memory -> address
        commit,     ///< Gives memory to `range`, a slice of what is reserved
        map_device, ///< Maps the device registers at the physical `range` -> address
        release,    ///< Takes `range.begin` back from `slot` on, and frees it -> unfinished
        measure,    ///< Finds the memory that `load.image` and `load.stack_size` need -> size
        load,       ///< Creates a process in `slot`, with aliases to and from the other slots
        fork,       ///< Creates `space` as a copy of `parent`
        exec,       ///< Creates `space` with a program, and with the shared memory of `parent`
        populate,   ///< Maps the next slice of the memory of `space` -> unfinished
        join,       ///< Gives `space` the aliases of its slot
        lend,       ///< Lends `range`, a slice of an allocation, to `slot` until it is released
        lend_file, ///< Lends `space` such a slice at `address` with `access`, which is not writable
        start,     ///< Starts `space`
        stop,      ///< Kills the processes in `slot`
        destroy,   ///< Frees the processes in `slot` -> unfinished
        destroy_one, ///< Frees `space` -> unfinished
        next_ending, ///< -> slot, space, ending; its cause is `running` if no process has ended
        inspect,     ///< Samples `thread` of `space` -> CoreLink's `inspected`
    };

    Kind kind;
    uint32_t slot = 0;
    uint32_t space = 0; ///< These two are numbers within the slot.
    uint32_t parent = 0;
    uint32_t thread = 0;
    Range range{};
    sys::Placement placement = sys::Placement::anywhere;
    uint64_t address = 0;
    sys::Access access = sys::Access::none;
    LoadRequest load{};
    ForkRequest fork{};
};

struct CoreReply {
    Failure failure = Failure::none;
    bool is_unfinished = false; ///< The request is to be made again, with this reply's `slot`.
    uint32_t slot = 0;
    uint32_t space = 0;
    uint64_t address = 0;
    uint64_t physical = 0;
    uint64_t size = 0;
    sys::Ending ending{};
};

struct InspectedThread {
    // The proxy writes these two: where the process has the code of libraries, in ascending order.
    uint32_t code_count;
    std::array<Range, most_code_ranges> code;

    sys::Registers registers;
    uint32_t stack_is_missing; ///< Not 0 if the stack pointer points at unmapped memory.
    uint32_t word_count;
    std::array<formats::StackWord, formats::most_stack_words> words;
};

/// The memory that the proxy and the core server share. Both have it at sys::layout::core_link.
struct CoreLink {
    using Ring = std::array<std::byte, sys::page_size>;
    /// The proxy adds to `laps` at least this often. If it stops doing so, the core server takes it
    /// to have stalled.
    static constexpr Nanoseconds longest_lap = second;

    alignas(sys::page_size) Ring requests;
    Ring replies;
    channel::Feedback request_feedback;
    channel::Feedback reply_feedback;
    channel::Doorbell request_bell;
    channel::Doorbell reply_bell;
    channel::Doorbell ending_bell;
    channel::Counter laps;
    InspectedThread inspected;

    static CoreLink& mapped() { return *pointer_to<CoreLink>(sys::layout::core_link); }
    channel::Endpoint client() { return {{requests, request_feedback}, {replies, reply_feedback}}; }
    channel::Endpoint server() { return {{replies, reply_feedback}, {requests, request_feedback}}; }
};

} // namespace barempi::core
