// What Linux's kernel would keep about a process and its threads. A Task lies in the family's
// shared memory, so that other processes can signal it and wait for it, and so that it outlives an
// exec.
#pragma once

#include "libbase/list.h"
#include "liblinux/linux.h"
#include "liblinux/mutex.h"

#include <bitset>
#include <linux/limits.h>

namespace barempi::liblinux {

struct Lender;
struct OpenFile;

constexpr int signal_count = 64;
constexpr int most_descriptors = 1024;

/// Signal n is bit n - 1.
using SignalSet = uint64_t;

constexpr SignalSet set_of(auto... signals) {
    return ((SignalSet{1} << (signals - 1)) | ...);
}

/// The start of Linux's siginfo_t. The last three have other meanings for some signals.
struct SignalInfo {
    int32_t number, error = 0, code = 0, unused = 0;
    uint32_t sender = 0, user = 0;
    uint64_t value = 0;
};

/// As rt_sigaction takes it.
struct SignalAction {
    static constexpr uint64_t by_default = 0, ignore = 1;

    uint64_t handler, flags, restorer;
    SignalSet mask;

    bool has_handler() const { return handler > ignore; }
};

/// As sigaltstack takes it.
struct SignalStack {
    uint64_t base;
    int32_t flags;
    uint64_t size;

    bool holds(uint64_t pointer) const { return pointer > base && pointer - base <= size; }
};

struct PendingSignal {
    SignalInfo info;
    uint32_t thread; ///< 0 for any.
    ListHook<PendingSignal> hook{};
};

struct Timer {
    Nanoseconds
        expiry; ///< On the kernel's clock, or in the process's CPU time. 0 if it is not set.
    Nanoseconds interval;
    uint64_t value;  ///< For the signal.
    uint32_t thread; ///< The one to signal, or 0 for any.
    int32_t overruns;
    uint8_t signal; ///< 0 for none.
    uint8_t clock;
    bool exists;
};

struct Task {
    // The family's lock guards all of these.
    uint32_t id, group, session;
    Task* parent; ///< Null for the rank's first process, and for an orphan.
    ListHook<Task> hook;
    uint32_t space; ///< Where it runs, or is about to.
    bool is_zombie;
    int status;               ///< As `wait` gives it.
    Nanoseconds earlier_time; ///< The CPU time of its former address spaces.
    Nanoseconds children_time;
    std::array<SignalAction, signal_count> actions;
    List<PendingSignal, &PendingSignal::hook> pending;
    std::atomic<uint32_t> pending_count;
    SignalSet main_blocked;       ///< Other threads take only these of the signals to the process.
    std::array<Timer, 35> timers; ///< The first three are those of `setitimer`.

    // Its own threads alone use these.
    Mutex files_lock;
    std::array<OpenFile*, most_descriptors> descriptors;
    std::bitset<most_descriptors> close_on_exec;
    int lowest_free;     ///< All descriptors below it are open.
    OpenFile* directory; ///< Null for the one that the rank has started in.
    std::atomic<int> creation_mask;
    std::array<char, PATH_MAX> program; ///< Its path, which may be empty.
    /// After a vfork, the process runs on a thread of its parent's until its exec or its end.
    Lender* lender;
};

static_assert(sizeof(Task) <= 16 * kib, "the shared heap would round it up to twice that");

struct Thread {
    Task* task;
    uint32_t id; ///< That of the task, for its main thread.
    uint32_t core;
    std::atomic<uint32_t>* exit_word;
    SignalSet blocked;
    SignalStack signal_stack;
    std::optional<SignalInfo> claimed;   ///< The signal that it is to take next.
    std::optional<SignalSet> usual_mask; ///< That signal has ended a wait with another mask.
    sys::Ending last_fault;
    sys::Ending crash{}; ///< What it is to die of, once a debugger has seen it.

    bool is_main() const { return id == task->id; }
};

Thread& current_thread();

inline Task& own_task() {
    return *current_thread().task;
}

} // namespace barempi::liblinux
