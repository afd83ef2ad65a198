// Linux's threads. Each new one goes to the rank's core that has the fewest, and stays there.
#include "liblinux/threads.h"

#include "liblinux/mutex.h"
#include "liblinux/thread_table.h"

#include <linux/sched.h>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;

constinit Mutex threads_lock;
constinit Thread first{};
constinit ThreadTable<most_threads - 1> others;
constinit std::array<unsigned, sys::max_cores> others_on_core{};
constinit uint32_t last_id = 100'000;

Thread& current() {
    // The first thread has no TLS pointer at its start.
    Thread* thread = others.most_probes() > 0 ? others.find(thread_pointer()) : nullptr;
    return thread ? *thread : first;
}

void forget(Thread& thread) {
    if (&thread != &first) {
        others_on_core[thread.core]--;
        others.remove(thread);
    }
}

uint32_t emptiest_core() {
    const channel::Cores cores = own_cores();
    auto count = [&](uint32_t core) {
        return others_on_core[core] + (core == cores.main() ? 1 : 0);
    };
    uint32_t best = cores.main();
    for (uint32_t core = cores.main(); core-- > cores.first;) {
        best = count(core) < count(best) ? core : best;
    }
    return best;
}

Answer clone(const Call& call) {
    constexpr uint64_t needed = CLONE_VM | CLONE_THREAD | CLONE_SETTLS;
    const CloneRequest request = clone_request(call);
    if ((request.flags & needed) != needed) {
        return std::nullopt;
    }
    const LockGuard guard(threads_lock);
    Thread* thread = others.add(request.tls);
    if (!thread) {
        return -EAGAIN;
    }
    const uint32_t id = thread->id = ++last_id;
    thread->core = emptiest_core();
    thread->exit_word = (request.flags & CLONE_CHILD_CLEARTID) != 0 ? request.child_word : nullptr;
    others_on_core[thread->core]++;
    if ((request.flags & CLONE_PARENT_SETTID) != 0) {
        *request.parent_word = static_cast<int32_t>(id);
    }
    if (kernel::thread_create(
            sys::SpaceId::self, sys::CoreId{thread->core}, address_of(liblinux_thread_entry),
            copy_call_frame(call, request.stack), request.tls) != sys::Error::none) {
        forget(*thread);
        return -EAGAIN;
    }
    return id;
}

[[noreturn]] void exit_thread() {
    const std::atomic<uint32_t>* word = nullptr;
    {
        const LockGuard guard(threads_lock);
        Thread& thread = current();
        word = thread.exit_word;
        forget(thread);
    }
    kernel::thread_exit(word);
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
}

uint32_t thread_id() {
    const Thread& thread = current();
    return &thread == &first ? process.id : thread.id;
}

bool is_own_thread(uint32_t id) {
    return id == process.id || std::ranges::any_of(others.places(), [&](const Thread& thread) {
               return thread.pointer != 0 && thread.id == id;
           });
}

channel::Cores own_cores() {
    return process.block ? process.block->facts.cores : channel::Cores{};
}

Answer thread_call(const Call& call) {
    switch (call.number) {
    case __NR_clone:
        return clone(call);
    case __NR_exit:
        exit_thread();
    case __NR_set_tid_address:
        current().exit_word = call.pointer<std::atomic<uint32_t>>(0);
        return thread_id();
    case __NR_gettid:
        return thread_id();
    case __NR_sched_getaffinity:
        return affinity(call.arguments[1], call.pointer<uint64_t>(2));
    case __NR_sched_setaffinity:
        return set_affinity(call.arguments[1], call.pointer<uint64_t>(2));
    case __NR_getcpu:
        if (auto* core = call.pointer<uint32_t>(0)) {
            *core = &current() == &first ? own_cores().main() : current().core;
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
