// What a process asks about itself and its machine, and its end.
#include "liblinux/exit.h"
#include "liblinux/family.h"
#include "libplatform/conventions.h"

#include <linux/prctl.h>
#include <linux/sysinfo.h>
#include <linux/utsname.h>
#include <sys/resource.h>

namespace barempi::liblinux {
namespace {

namespace kernel = sys::kernel;

int64_t describe_system(new_utsname* out) {
    auto set = [](std::span<char> field, std::string_view text) {
        std::ranges::copy(text.substr(0, field.size() - 1), field.begin());
    };
    *out = {};
    set(out->sysname, "BareMPI");
    set(out->nodename, process.block ? field_text(process.block->facts.node_name) : "");
    // Before 2.36, glibc ends a program whose kernel seems older than the one it was built for.
    set(out->release, "5.10.0-barempi-" BAREMPI_VERSION);
    set(out->version, BAREMPI_VERSION);
    set(out->machine, sys::arch::name);
    return 0;
}

int64_t describe_memory(struct sysinfo* out) {
    *out = {};
    out->uptime = static_cast<long>(kernel::now() / second);
    out->totalram = kernel::info().total_pages;
    out->freeram = kernel::info().free_pages.load(std::memory_order_relaxed);
    out->mem_unit = sys::page_size;
    return 0;
}

/// Limits are set when a job starts (mpirun --stack), and cannot be changed.
int64_t limit(int resource, const rlimit64* wanted, rlimit64* out) {
    const uint64_t value = resource == RLIMIT_STACK    ? process.stack_size
                           : resource == RLIMIT_NOFILE ? most_descriptors
                                                       : RLIM64_INFINITY;
    if (out) {
        *out = {value, value};
    }
    return wanted && wanted->rlim_cur > value ? -EPERM : 0;
}

/// Does something to a process of this rank, for which 0 means the caller.
int64_t with_task(int id, auto work) {
    const LockGuard guard(family->lock);
    Task* task = id == 0 ? &own_task() : family->find(id);
    return task ? work(*task) : -ESRCH;
}

/// There is one user, in one group.
Answer identity_call(const Call& call) {
    auto keep = [&](size_t count) {
        return std::ranges::all_of(std::span(call.arguments).first(count),
                                   [](int id) { return id == -1 || id == user_id; })
                   ? 0
                   : -EPERM;
    };
    switch (call.number) {
    case __NR_getuid:
    case __NR_geteuid:
    case __NR_getgid:
    case __NR_getegid:
        return user_id;
    case __NR_getresuid:
    case __NR_getresgid:
        *call.pointer<int>(0) = *call.pointer<int>(1) = *call.pointer<int>(2) = user_id;
        return 0;
    case __NR_getgroups:
        return 0;
    case __NR_setuid:
    case __NR_setgid:
        return keep(1);
    case __NR_setreuid:
    case __NR_setregid:
        return keep(2);
    case __NR_setresuid:
    case __NR_setresgid:
        return keep(3);
    default:
        return std::nullopt;
    }
}

} // namespace

Answer process_call(const Call& call) {
    switch (call.number) {
    case __NR_exit_group:
        end_process({sys::Cause::exited, call.integer(0)});
    case sys::begin_mpi_call:
        return become_member();
    case __NR_getpid:
        return own_task().id;
    case __NR_getppid:
        return with_task(0, [](Task& task) { return task.parent ? task.parent->id : 1; });
    case __NR_getpgid:
        return with_task(call.integer(0), [](Task& task) { return task.group; });
    case __NR_getsid:
        return with_task(call.integer(0), [](Task& task) { return task.session; });
    case __NR_setpgid:
        return with_task(call.integer(0), [&](Task& task) {
            task.group = call.integer(1) != 0 ? call.integer(1) : task.id;
            return 0;
        });
    case __NR_setsid:
        return with_task(0, [](Task& task) -> int64_t {
            return task.group == task.id ? -EPERM : int64_t{task.session = task.group = task.id};
        });
    case __NR_getpriority: // Linux gives this for a niceness of 0.
        return 20;
    case __NR_setpriority: // A rank's threads take equal turns.
        return 0;
    case __NR_prctl: // No tool could show a name.
        return call.integer(0) == PR_SET_NAME ? 0 : -EINVAL;
    case __NR_uname:
        return describe_system(call.pointer<new_utsname>(0));
    case __NR_sysinfo:
        return describe_memory(call.pointer<struct sysinfo>(0));
    case __NR_prlimit64:
        return limit(call.integer(1), call.pointer<rlimit64>(2), call.pointer<rlimit64>(3));
    case __NR_getrandom:
        kernel::random({call.pointer<std::byte>(0), call.arguments[1]});
        return call.arguments[1];
    default:
        return identity_call(call);
    }
}

} // namespace barempi::liblinux
