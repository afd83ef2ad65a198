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
/// A signal has ended the call's wait. The call is made again after the handler if that has
/// SA_RESTART, and otherwise it gives EINTR.
constexpr int64_t restartable = -512;

Answer memory_call(const Call& call);
Answer transfer_call(const Call& call);
Answer descriptor_call(const Call& call);
Answer path_call(const Call& call);
Answer poll_call(const Call& call);
Answer thread_call(const Call& call);
Answer time_call(const Call& call);
Answer signal_call(const Call& call);
Answer timer_call(const Call& call);
Answer process_call(const Call& call);
Answer child_call(const Call& call);
Answer exec_call(const Call& call);
Answer arch_call(const Call& call);
/// Offers a call to each of the groups above, until one answers it.
Answer answer(const Call& call);

/// Tells mpirun that a node lacks this, and returns -ENOSYS.
int64_t refuse(const Call& call, std::string_view name);

/// The lines of /proc/cpuinfo that describe each core.
Text arch_cpu_lines();

/// What liblinux found out about its address space at the start.
struct Process {
    channel::Block* block; ///< Null in a server.
    uint64_t heap;
    uint64_t stack_size;
    uint64_t rank_and_count;
    uint32_t space; ///< Its number among the rank's address spaces, of which the first is 0.
    std::span<const Elf64_Phdr> headers; ///< The program's.
    uint64_t base;                       ///< What has been added to the addresses in `headers`.
    // These two come from the first environment, and may be empty.
    std::string_view user, home;

    bool overcommits() const { return block && block->facts.overcommits != 0; }
    /// A FreeNOS host program has started it, so there is no mpirun to ask.
    bool is_classic() const { return block && block->facts.classic != 0; }
};

extern Process process;

constexpr int user_id = 1000;
constexpr size_t most_threads = 1024;

void start_memory();
/// Records zeroed memory that the program starts with, which is its stack and its .bss.
void adopt_memory(Range range, bool on_touch);
/// The most memory that the program has had in its heap and mappings.
uint64_t peak_memory();
/// Returns the address of new memory that can be written, or a negated errno.
int64_t map_anonymous(uint64_t size);
Range heap_range();
void for_each_mapping(void (*visit)(void* context, Range range, sys::Access access), void* context);
/// Whether the program has memory there, though perhaps not with the access that it wants.
bool is_mapped(uint64_t address);
/// Stops all changes to the address space, so that it can be copied. Returns false, and stops
/// nothing, if it has memory that a copy would have to share.
bool freeze_memory();
void thaw_memory();

struct Interpreter {
    uint64_t base, entry;
};

/// Maps the dynamic linker that a program names. If it cannot, the process ends with the reason.
Interpreter load_interpreter(const char* path);

channel::Cores own_cores();

} // namespace barempi::liblinux
