// The kernel's calls as typed functions. Freestanding, and only for code that runs on a node.
#pragma once

#include "libbase/result.h"
#include "libsys/abi.h"
#include "sys_arch.h"

namespace barempi::sys::kernel {

template <typename... Arguments> int64_t call(Call number, Arguments... arguments) {
    return arch::call(static_cast<uint64_t>(number), static_cast<uint64_t>(arguments)...);
}

inline Error error_of(int64_t result) {
    return result < 0 ? Error{-result} : Error::none;
}

inline Result<uint64_t, Error> result_of(int64_t result) {
    if (result < 0) {
        return error_of(result);
    }
    return static_cast<uint64_t>(result);
}

/// The kernel cannot be preempted, so it does long jobs a piece at a time and says how far it got.
template <typename Step> Error in_pieces(uint64_t size, Step step) {
    for (uint64_t done = 0; done < size;) {
        int64_t result = step(done);
        if (result < 0) {
            return error_of(result);
        }
        done += result;
    }
    return Error::none;
}

inline const NodeInfo& info() {
    return *pointer_to<const NodeInfo>(layout::node_info);
}

inline Nanoseconds now() {
    return info().time_at(arch::ticks());
}

/// Adds text to the node's log. A console takes 90 µs for each character, so routine messages
/// should stay off it.
inline void log(std::string_view text, bool on_console = true) {
    (void)in_pieces(text.size(), [&](uint64_t done) {
        return call(Call::log, address_of(text.data()) + done, text.size() - done, on_console);
    });
}

inline void random(MutableBytes out) {
    while (!out.empty()) {
        auto bits = static_cast<uint32_t>(call(Call::random));
        out = put(out, bytes_of(bits).first(std::min(out.size(), sizeof bits)));
    }
}

inline Result<SpaceId, Error> space_create(Priority priority, CoreId first, unsigned core_count) {
    int64_t result = call(Call::space_create, priority, first, core_count);
    if (result < 0) {
        return error_of(result);
    }
    return static_cast<SpaceId>(result);
}

inline void space_destroy(SpaceId space) {
    call(Call::space_destroy, space);
}

/// The space that was in the slot leaves it.
inline Error space_alias(SpaceId space, unsigned slot) {
    return error_of(call(Call::space_alias, space, slot));
}

/// Writes even to read-only pages, but never to borrowed ones.
inline Error space_write(SpaceId space, uint64_t address, Bytes bytes) {
    return in_pieces(bytes.size(), [&](uint64_t done) {
        return call(Call::space_write, space, address + done, bytes.size() - done,
                    address_of(bytes.data()) + done);
    });
}

/// Gives a space what `source` has in the first part of a range, and returns that part's size.
/// Pages that the source owns are copied, and those that the space has already stay.
inline Result<uint64_t, Error> space_copy(SpaceId space, Range range, SpaceId source) {
    return result_of(call(Call::space_copy, space, range.begin, range.size(), source));
}

/// Reads another space's memory. The bytes must lie within one page.
inline Error space_read(SpaceId space, uint64_t address, MutableBytes out) {
    return error_of(call(Call::space_read, space, address, out.size(), address_of(out.data())));
}

/// Returns how much of `out.stack` it has filled.
inline Result<uint64_t, Error> thread_inspect(SpaceId space, unsigned index, ThreadSample& out) {
    return result_of(call(Call::thread_inspect, space, index, address_of(&out)));
}

inline Ending space_inspect(SpaceId space) {
    Ending ending;
    call(Call::space_inspect, space, address_of(&ending));
    return ending;
}

/// Ends every thread of a space. Its memory stays, for those who alias it.
inline void space_stop(SpaceId space, Cause cause, int code) {
    call(Call::space_stop, space, cause, code);
}

[[noreturn]] inline void exit(const Ending& ending) {
    call(Call::space_stop, SpaceId::self, ending.cause, ending.code, ending.address,
         ending.instruction);
    __builtin_trap();
}

[[noreturn]] inline void exit(Cause cause, int code) {
    exit({cause, code});
}

/// Fills the holes in `range` with zeroed memory. After a failure a part may be mapped.
inline Error map(SpaceId space, Range range, Access access,
                 Placement placement = Placement::anywhere) {
    return in_pieces(range.size(), [&](uint64_t done) {
        return call(Call::map, space, range.begin + done, range.size() - done, access, placement);
    });
}

/// Maps the caller's pages at `source`, which it must keep for as long as they are lent.
inline Error lend(SpaceId space, Range range, Access access, uint64_t source) {
    return in_pieces(range.size(), [&](uint64_t done) {
        return call(Call::lend, space, range.begin + done, range.size() - done, access,
                    source + done);
    });
}

inline Error map_device(SpaceId space, Range range, uint64_t physical) {
    return error_of(call(Call::map_device, space, range.begin, range.size(), physical));
}

/// Unmaps up to `max_unmap_ranges` ranges, all or none, with a single TLB shootdown.
inline Error unmap_all(SpaceId space, std::span<const Range> ranges) {
    return error_of(call(Call::unmap, space, address_of(ranges.data()), ranges.size()));
}

inline Error unmap(SpaceId space, Range range) {
    return unmap_all(space, {&range, 1});
}

/// Moves all the pages in `range` or none, with their access, to addresses that have none.
inline Error move(SpaceId space, Range range, uint64_t to) {
    return error_of(call(Call::move, space, range.begin, range.size(), to));
}

inline Error protect(SpaceId space, Range range, Access access) {
    return error_of(call(Call::protect, space, range.begin, range.size(), access));
}

inline Result<uint64_t, Error> translate(uint64_t address) {
    return result_of(call(Call::translate, address));
}

inline Error thread_create(SpaceId space, CoreId core, uint64_t entry, uint64_t stack,
                           uint64_t argument = 0) {
    return error_of(call(Call::thread_create, space, core, entry, stack, argument));
}

/// Ends the calling thread, and then clears and wakes `word`. The process ends, with status 0, when
/// its last thread does.
[[noreturn]] inline void thread_exit(const std::atomic<uint32_t>* word) {
    call(Call::thread_exit, address_of(word));
    __builtin_trap();
}

inline Nanoseconds cpu_time(bool of_process) {
    return call(Call::cpu_time, of_process);
}

inline Error thread_set(ThreadSetting setting, uint64_t value) {
    return error_of(call(Call::thread_set, setting, value));
}

/// Sleeps until a word is woken or the deadline passes. It may also return for no reason.
inline Error wait_any(std::span<const WaitWord> words, Nanoseconds deadline) {
    return error_of(call(Call::wait, address_of(words.data()), words.size(), deadline));
}

inline Error wait(WaitWord word, Nanoseconds deadline = never) {
    return wait_any({&word, 1}, deadline);
}

/// Wakes up to `most` threads that wait on `word`. With a `delay`, a server on this core preempts
/// the caller only after that time, or when the caller sleeps or yields.
inline int64_t wake(const std::atomic<uint32_t>& word, uint32_t most = UINT32_MAX,
                    Nanoseconds delay = 0) {
    return call(Call::wake, address_of(&word), most, delay);
}

/// Lets `alert` reach the calling thread, whose trap handler then runs on `stack`.
inline Error listen(const std::atomic<uint32_t>& word, uint64_t tag, uint64_t stack) {
    return error_of(call(Call::listen, address_of(&word), tag, stack));
}

/// Alerts the threads that listen on a word, with a tag that agrees in the bits of `mask`. Such a
/// thread's present or next wait ends, and it goes to the trap handler as soon as it is outside
/// liblinux.
inline void alert(const std::atomic<uint32_t>& word, uint64_t tag = 0, uint64_t mask = 0) {
    call(Call::alert, address_of(&word), tag, mask);
}

inline Trap thread_trap() {
    Trap trap;
    call(Call::thread_trap, address_of(&trap));
    return trap;
}

/// Goes on with these registers, except for the TLS pointer.
[[noreturn]] inline void thread_resume(const Registers& registers, bool traps_again = false) {
    call(Call::thread_resume, address_of(&registers), traps_again);
    __builtin_trap();
}

template <typename Value> Value read_port(uint16_t port) {
    return static_cast<Value>(call(Call::port, port, sizeof(Value), false));
}

template <typename Value> void write_port(uint16_t port, Value value) {
    call(Call::port, port, sizeof value, true, value);
}

/// Copies a release to where `restart` can start it. A kernel that is cut short, or is for another
/// board, is `invalid`.
inline Error stage(Bytes kernel, Bytes archive) {
    return error_of(call(Call::stage, address_of(kernel.data()), kernel.size(),
                         address_of(archive.data()), archive.size()));
}

/// Starts the staged release, or else resets the machine. No device may be writing to memory.
[[noreturn]] inline void restart(bool is_staged) {
    call(Call::restart, is_staged);
    __builtin_trap();
}

inline void flush_tlb() {
    call(Call::flush_tlb);
}

inline void yield() {
    call(Call::yield);
}

} // namespace barempi::sys::kernel
