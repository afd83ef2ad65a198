// Linux's threads. Each new one goes to the rank's core that has the fewest, and stays there.
#include "liblinux/threads.h"

#include "liblinux/children.h"
#include "liblinux/exit.h"
#include "liblinux/signal_queue.h"
#include "liblinux/thread_table.h"

#include <linux/sched.h>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;

struct alignas(sys::page_size) ThreadArea {
    std::array<std::byte, 8 * kib - align_up(sizeof(Thread), 16)> trap_stack;
    Thread thread;
};

struct Threads {
    Mutex lock;
    ThreadTable<most_threads - 1> others;
    std::bitset<most_threads - 1> used_areas;
    std::array<unsigned, sys::max_cores> others_on_core{};
    std::atomic<uint32_t> count = 0;
    std::atomic<bool> are_ending = false;
};

constinit ThreadArea first{};
constinit Threads threads{};

/// An area is mapped at its first use, and has a gap below it.
ThreadArea& area_at(uint32_t index) {
    constexpr uint64_t start = sys::layout::liblinux.begin + sys::layout::liblinux.size() / 4;
    return *pointer_to<ThreadArea>(start + index * 2 * sizeof(ThreadArea));
}

/// The ids of threads lie above those of processes, and within a futex's 30 bits.
uint32_t new_id() {
    constexpr uint32_t lowest = 1U << 29;
    return lowest + family->threads_made++ % lowest;
}

Thread* add_thread(uint64_t pointer) {
    ThreadEntry* entry = threads.are_ending ? nullptr : threads.others.add(pointer);
    if (!entry) {
        return nullptr;
    }
    uint32_t index = 0;
    while (threads.used_areas[index]) {
        index++;
    }
    const uint64_t address = address_of(&area_at(index));
    if (kernel::map(sys::SpaceId::self, {address, address + sizeof(ThreadArea)},
                    sys::Access::read_write) != sys::Error::none) {
        threads.others.remove(*entry);
        return nullptr;
    }
    threads.used_areas[index] = true;
    entry->index = index;
    Thread& thread = area_at(index).thread = {};
    thread.id = entry->id = new_id();
    return &thread;
}

void forget(uint64_t pointer) {
    ThreadEntry& entry = *threads.others.find(pointer);
    threads.others_on_core[area_at(entry.index).thread.core]--;
    threads.used_areas[entry.index] = false;
    threads.others.remove(entry);
}

uint32_t emptiest_core() {
    const channel::Cores cores = own_cores();
    auto count = [&](uint32_t core) {
        return threads.others_on_core[core] + (core == cores.main() ? 1 : 0);
    };
    uint32_t best = cores.main();
    for (uint32_t core = cores.main(); core-- > cores.first;) {
        best = count(core) < count(best) ? core : best;
    }
    return best;
}

int64_t clone(const Call& call) {
    constexpr uint64_t needed = CLONE_VM | CLONE_THREAD | CLONE_SETTLS;
    const CloneRequest request = clone_request(call);
    if ((request.flags & needed) != needed) {
        return make_child(call, request);
    }
    const Thread& parent = current_thread();
    const LockGuard guard(threads.lock);
    Thread* thread = parent.task->lender ? nullptr : add_thread(request.tls);
    if (!thread) {
        return -EAGAIN;
    }
    const uint32_t id = thread->id;
    thread->task = parent.task;
    thread->blocked = parent.blocked;
    thread->core = emptiest_core();
    thread->exit_word = (request.flags & CLONE_CHILD_CLEARTID) != 0 ? request.child_word : nullptr;
    threads.others_on_core[thread->core]++;
    if ((request.flags & CLONE_PARENT_SETTID) != 0) {
        *request.parent_word = static_cast<int32_t>(id);
    }
    threads.count++;
    if (kernel::thread_create(
            sys::SpaceId::self, sys::CoreId{thread->core}, address_of(liblinux_thread_entry),
            copy_call_frame(call, request.stack), request.tls) != sys::Error::none) {
        forget(request.tls);
        threads.count--;
        kernel::wake(threads.count);
        return -EAGAIN;
    }
    return id;
}

int64_t affinity(uint64_t size, uint64_t* out) {
    if (size < sizeof(uint64_t)) {
        return -EINVAL;
    }
    *out = UINT64_MAX >> (64 - own_cores().count) << own_cores().first;
    return sizeof(uint64_t);
}

/// A thread cannot move to another core. So this succeeds, and does nothing, if the mask has any of
/// the rank's cores.
int64_t set_affinity(uint64_t size, const uint64_t* wanted) {
    uint64_t own = 0;
    return affinity(size, &own) > 0 && (*wanted & own) != 0 ? 0 : -EINVAL;
}

} // namespace

extern "C" void liblinux_thread_start(uint64_t tls) {
    kernel::thread_set(sys::ThreadSetting::tls, tls);
    signals::listen(current_thread());
}

Thread& start_threads(Thread state) {
    if (threads.count != 0) { // A fork has copied those of the parent.
        std::construct_at(&threads);
    }
    threads.count = 1;
    state.core = own_cores().main();
    return first.thread = state;
}

Thread& current_thread() {
    // The first thread has no TLS pointer at its start.
    const ThreadEntry* entry =
        threads.others.most_probes() > 0 ? threads.others.find(thread_pointer()) : nullptr;
    return entry ? area_at(entry->index).thread : first.thread;
}

bool is_own_thread(uint32_t id) {
    return id == own_task().id ||
           std::ranges::any_of(threads.others.places(), [&](const ThreadEntry& entry) {
               return entry.pointer != 0 && entry.id == id;
           });
}

uint32_t thread_count() {
    return threads.count;
}

uint64_t trap_stack_of(const Thread& thread) {
    return align_down(address_of(&thread), 16);
}

uint64_t first_trap_stack() {
    return trap_stack_of(first.thread);
}

void end_thread() {
    Thread& self = current_thread();
    Task& task = *self.task;
    const std::atomic<uint32_t>* word = self.exit_word;
    if (!task.lender && threads.count > 1) {
        signals::set_mask(self, ~SignalSet{0}); // The others take the process's signals now.
        const LockGuard guard(family->lock);
        signals::discard_if(task, [&](auto& each) { return each.thread == self.id; });
        task.main_blocked |= self.is_main() ? ~SignalSet{0} : 0;
    }
    threads.lock.lock();
    if (task.lender || threads.count == 1) {
        threads.lock.unlock();
        end_process({sys::Cause::exited});
    }
    // Its area stays unused for as long as it may be running on it: `are_ending` bars new threads.
    if (&self != &first.thread) {
        forget(thread_pointer());
    }
    threads.count--;
    threads.lock.unlock();
    if (threads.are_ending) {
        kernel::wake(threads.count);
    }
    kernel::thread_exit(word);
}

void end_other_threads() {
    if (threads.are_ending.exchange(true)) {
        end_thread();
    }
    if (threads.count > 1) {
        signals::alert(own_task());
    }
    for (uint32_t count = 0; (count = threads.count) > 1;) {
        kernel::wait({&threads.count, count});
    }
}

bool must_end(const Thread& thread) {
    return threads.are_ending && !thread.task->lender;
}

channel::Cores own_cores() {
    return process.block ? process.block->facts.cores : channel::Cores{};
}

Answer thread_call(const Call& call) {
    switch (call.number) {
    case __NR_clone:
        return clone(call);
    case __NR_exit:
        end_thread();
    case __NR_set_tid_address:
        current_thread().exit_word = call.pointer<std::atomic<uint32_t>>(0);
        return current_thread().id;
    case __NR_gettid:
        return current_thread().id;
    case __NR_sched_getaffinity:
        return affinity(call.arguments[1], call.pointer<uint64_t>(2));
    case __NR_sched_setaffinity:
        return set_affinity(call.arguments[1], call.pointer<uint64_t>(2));
    case __NR_getcpu:
        if (auto* core = call.pointer<uint32_t>(0)) {
            *core = current_thread().core;
        }
        if (auto* memory_node = call.pointer<uint32_t>(1)) {
            *memory_node = 0;
        }
        return 0;
    case __NR_sched_yield:
        kernel::yield();
        return 0;
    default:
        return std::nullopt;
    }
}

} // namespace barempi::liblinux
