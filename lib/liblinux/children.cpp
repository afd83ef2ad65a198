#include "liblinux/children.h"

#include "liblinux/clocks.h"
#include "liblinux/delivery.h"
#include "liblinux/descriptors.h"
#include "liblinux/exit.h"
#include "liblinux/signal_frame.h"
#include "liblinux/signal_queue.h"
#include "liblinux/timers.h"
#include "libplatform/conventions.h"

#include <csignal>
#include <linux/sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

namespace barempi::liblinux {

/// A thread as it was in its `clone`.
struct Lender {
    VectorState vectors;
    sys::Registers registers;
    Thread thread;

    void save(const Thread& caller) {
        vectors.save();
        registers = sys::kernel::thread_trap().registers;
        registers.tls = thread_pointer();
        thread = caller;
    }

    /// The child goes on from the same place.
    [[noreturn]] void resume_as_child(uint64_t stack) const {
        sys::Registers own = registers;
        own.numbered[0] = 0;
        own.stack = stack != 0 ? stack : own.stack;
        vectors.load();
        sys::kernel::thread_resume(own);
    }
};

namespace {

namespace kernel = sys::kernel;
using formats::ProcessRequest;

/// What a forked child finds in its copy of the memory. It is written while that is frozen.
constinit struct {
    Lender parent;
    CloneRequest request;
    Task* task;
} forked{};

/// Each rank has a range of ids, so that the names which scripts make of `$$` differ in all the
/// job.
uint32_t unused_id() {
    constexpr uint32_t lowest = 100'000;
    constexpr uint32_t for_each_rank = 16'384;
    constexpr uint32_t ranges = 32'000;
    for (;;) {
        const uint32_t id = lowest + family->first_id % ranges * for_each_rank +
                            family->tasks_made++ % for_each_rank;
        if (!family->tasks.find(
                [&](const Task& task) { return task.id == id || task.group == id; })) {
            return id;
        }
    }
}

Task* add_task(const Thread& parent) {
    const LockGuard guard(family->lock);
    Task* child = family->task_count < Family::most_tasks ? family->heap.make<Task>() : nullptr;
    if (!child) {
        return nullptr;
    }
    child->id = unused_id();
    child->parent = parent.task;
    child->group = parent.task->group;
    child->session = parent.task->session;
    child->space = ++family->spaces_made;
    child->actions = parent.task->actions;
    child->main_blocked = parent.blocked;
    child->program = parent.task->program;
    family->tasks.push_back(*child);
    family->task_count++;
    return child;
}

Thread first_thread_of(Task& child, const Thread& parent) {
    return {&child, child.id, parent.core, nullptr, parent.blocked, parent.signal_stack,
            {},     {},       {}};
}

[[noreturn]] void start_forked() {
    Task& task = *forked.task;
    process.space = task.space;
    thaw_memory();
    forget_membership();
    kernel::thread_set(sys::ThreadSetting::tls, forked.parent.registers.tls);
    Thread& self = start_threads(first_thread_of(task, forked.parent.thread));
    if ((forked.request.flags & CLONE_CHILD_SETTID) != 0) {
        *forked.request.child_word = task.id;
    }
    if ((forked.request.flags & CLONE_CHILD_CLEARTID) != 0) {
        self.exit_word = forked.request.child_word;
    }
    start_process(self);
    forked.parent.resume_as_child(forked.request.stack);
}

/// The first thread's stack is mostly unused, and the child gets that part when it touches it.
Range unused_stack(uint64_t pointer) {
    const Range stack{sys::layout::stack.end - align_up(process.stack_size, sys::page_size),
                      sys::layout::stack.end};
    const bool is_in_it = stack.overlaps({pointer, pointer + 1});
    const uint64_t end = align_down(pointer - red_zone, sys::page_size);
    return is_in_it && end > stack.begin ? Range{stack.begin, end} : Range{};
}

int64_t fork(const Call& call, const CloneRequest& request, Task& child) {
    if (!freeze_memory()) {
        return refuse(call, "fork with MAP_SHARED memory");
    }
    forked.parent.save(current_thread());
    forked.request = request;
    forked.task = &child;
    const int64_t result = make_space({.kind = ProcessRequest::Kind::fork,
                                       .child = child.space,
                                       .entry = reinterpret_cast<uint64_t>(start_forked),
                                       .stack = first_trap_stack() - return_address_size,
                                       .unused = unused_stack(forked.parent.registers.stack)});
    thaw_memory();
    if (result == 0) {
        start_space(child.space);
    }
    return result;
}

/// Returns only if it fails.
int64_t vfork(const CloneRequest& request, Task& child) {
    Thread& self = current_thread();
    child.lender = family->heap.make<Lender>();
    if (!child.lender) {
        return -ENOMEM;
    }
    child.lender->save(self);
    child.lender->registers.numbered[0] = child.id;
    self = first_thread_of(child, self);
    signals::trap_faults();
    signals::listen(self);
    child.lender->resume_as_child(request.stack);
}

/// `target` is as `waitpid` takes it.
Answer try_to_reap(int target, bool keeps, SignalInfo& info, rusage* usage) {
    Task& own = own_task();
    auto is_meant = [&](const Task& task) {
        return task.parent == &own &&
               (target > 0 ? task.id == static_cast<uint32_t>(target)
                           : target == -1 || task.group == (target == 0 ? own.group : 0U - target));
    };
    const LockGuard guard(family->lock);
    Task* child = family->tasks.find([&](auto& task) { return is_meant(task) && task.is_zombie; });
    if (!child) {
        return family->tasks.find(is_meant) ? Answer() : -ECHILD;
    }
    info = signal_for_end_of(*child);
    const Nanoseconds used = child->earlier_time + child->children_time;
    if (usage) {
        *usage = {};
        usage->ru_utime = to_timeval(used);
    }
    if (!keeps) {
        own.children_time += used;
        remove_task(*child);
    }
    return 0;
}

/// Leaves `info` alone if there is no child to report.
int64_t reap(int target, int options, SignalInfo& info, rusage* usage) {
    const int64_t result = wait_unless_signalled(
        [&] { return try_to_reap(target, (options & WNOWAIT) != 0, info, usage); },
        {.blocks = (options & WNOHANG) == 0});
    return result == -EAGAIN ? 0 : result;
}

int64_t wait4(const Call& call) {
    SignalInfo info{};
    const int64_t result = reap(call.integer(0), call.integer(2), info, call.pointer<rusage>(3));
    if (auto* status = call.pointer<int>(1); status && info.sender != 0) {
        *status = static_cast<int>(info.code == CLD_EXITED ? info.value << 8 : info.value);
    }
    return result < 0 ? result : info.sender;
}

int64_t waitid(const Call& call) {
    const int kind = call.integer(0);
    if (kind < P_ALL || kind > P_PGID || (call.integer(3) & WEXITED) == 0) {
        return -EINVAL;
    }
    SignalInfo info{};
    const int64_t result = reap(kind == P_ALL   ? -1
                                : kind == P_PID ? call.integer(1)
                                                : -call.integer(1),
                                call.integer(3), info, call.pointer<rusage>(4));
    if (auto* out = call.pointer<SignalInfo>(2); out && result == 0) {
        *out = info;
    }
    return result;
}

} // namespace

int64_t make_child(const Call& call, const CloneRequest& request) {
    constexpr uint64_t lending = CLONE_VM | CLONE_VFORK;
    constexpr uint64_t forking = CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
    const bool lends = request.flags == (lending | SIGCHLD);
    if (!process.block || process.is_classic() ||
        (!lends && (request.flags & ~forking) != SIGCHLD)) {
        return refuse(call, process.is_classic() ? "fork" : "clone");
    }
    Task* child = add_task(current_thread());
    if (!child) {
        return -EAGAIN;
    }
    const uint32_t id = child->id;
    share_files_with(*child);
    const int64_t result = lends ? vfork(request, *child) : fork(call, request, *child);
    if (result < 0) {
        close_all_files(*child);
        const LockGuard guard(family->lock);
        remove_task(*child);
    }
    return result < 0 ? result : id;
}

Lender& end_loan(Thread& thread) {
    Lender& lender = *std::exchange(thread.task->lender, nullptr);
    thread = lender.thread;
    signals::listen(thread);
    return lender;
}

void resume_lender(Lender& lender) {
    const sys::Registers registers = lender.registers;
    lender.vectors.load();
    family->heap.destroy(&lender);
    kernel::thread_resume(registers);
}

int64_t make_space(const ProcessRequest& request) {
    ProcessRequest own = request;
    own.space = process.space;
    int64_t result = proxy::ask_processes(own);
    for (own.kind = ProcessRequest::Kind::populate; result == ProcessRequest::unfinished;) {
        result = proxy::ask_processes(own);
    }
    return result;
}

void start_space(uint32_t space) {
    proxy::ask_processes({ProcessRequest::Kind::start, process.space, space});
}

Answer child_call(const Call& call) {
    switch (call.number) {
    case __NR_wait4:
        return wait4(call);
    case __NR_waitid:
        return waitid(call);
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
