// liblinux answers a program's Linux system calls, inside the program's own process. It runs on the
// caller's stack and between any two of its instructions, so it has no TLS, no C library and no
// vector registers. Each group of calls is one function that returns nothing for the others' calls.
#pragma once

#include "libbase/text.h"
#include "libchannel/block.h"
#include "libsys/kernel.h"

#include <utility>

#include <asm/unistd.h>
#include <elf.h>
#include <linux/errno.h>

namespace barempi::liblinux {

struct Call {
    uint64_t number;
    std::array<uint64_t, 6> arguments;

    template <typename T> T* pointer(size_t index) const { return pointer_to<T>(arguments[index]); }
    /// Only the low half of a register that holds an `int` means anything.
    int integer(size_t index) const { return static_cast<int>(arguments[index]); }
};

/// A value, or a negated errno.
using Answer = std::optional<int64_t>;

Answer memory_call(const Call& call);
Answer transfer_call(const Call& call);
Answer descriptor_call(const Call& call);
Answer path_call(const Call& call);
Answer poll_call(const Call& call);
Answer thread_call(const Call& call);
Answer time_call(const Call& call);
Answer signal_call(const Call& call);
Answer process_call(const Call& call);
Answer arch_call(const Call& call);
/// Offers a call to each of the groups above, until one answers it.
Answer answer(const Call& call);

struct NamedCall {
    uint64_t number;
    std::string_view name;
};

/// Names for refused calls that only this architecture has.
std::span<const NamedCall> arch_call_names();

/// The lines of /proc/cpuinfo that describe each core.
Text arch_cpu_lines();

/// What liblinux found out about its process at the start.
struct Process {
    channel::Block* block; ///< Null in a server.
    uint64_t heap;
    uint64_t stack_size;
    uint32_t id;
    std::span<const Elf64_Phdr> headers; ///< The program's.
    uint64_t base;                       ///< What has been added to the addresses in `headers`.
    // These three come from the first environment, and may be empty.
    std::string_view program, user, home;
};

extern Process process;

constexpr int user_id = 1000;
constexpr size_t most_threads = 1024;

void start_memory();
/// Records zeroed memory that the program starts with, which is its stack and its .bss.
void adopt_memory(Range range);
/// The most memory that the program has had in its heap and mappings.
uint64_t peak_memory();
/// Returns the address of new memory that can be written, or a negated errno.
int64_t map_anonymous(uint64_t size);
Range heap_range();
void for_each_mapping(void (*visit)(void* context, Range range, sys::Access access), void* context);

struct Interpreter {
    uint64_t base, entry;
};

/// Maps the dynamic linker that a program names. If it cannot, the process ends with the reason.
Interpreter load_interpreter(const char* path);

uint32_t thread_id();
bool is_own_thread(uint32_t id);
channel::Cores own_cores();
Nanoseconds wall_time();

} // namespace barempi::liblinux
