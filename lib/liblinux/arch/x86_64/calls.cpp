// The Linux calls that x86-64 has and AArch64 has not, and its way of starting a thread.
#include "liblinux/clocks.h"
#include "liblinux/descriptors.h"
#include "liblinux/signal_frame.h"
#include "liblinux/threads.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <csignal>
#include <linux/fcntl.h>
#include <linux/sched.h>

namespace barempi::liblinux {
namespace {

/// Answers one of x86-64's old calls as the newer call that does the same.
Answer as(uint64_t number, std::array<uint64_t, 6> arguments) {
    return answer({number, arguments});
}

/// What entry.S has pushed.
struct Frame {
    Call call;
    uint64_t rbp, flags, way_back;
};

int64_t set_alarm(uint32_t seconds) {
    const itimerval wanted{{}, {seconds, 0}};
    itimerval old{};
    as(__NR_setitimer, {ITIMER_REAL, address_of(&wanted), address_of(&old)});
    const auto [whole, micro] = old.it_value;
    return whole + (micro >= 500'000 || (whole == 0 && micro != 0) ? 1 : 0);
}

Answer select(const Call& call) {
    const auto [count, readable, writable, failed, time, unused] = call.arguments;
    auto* timeout = call.pointer<timeval>(4);
    timespec exact = timeout ? timespec{timeout->tv_sec + timeout->tv_usec / 1'000'000,
                                        timeout->tv_usec % 1'000'000 * 1000}
                             : timespec{};
    const Answer result =
        as(__NR_pselect6, {count, readable, writable, failed, timeout ? address_of(&exact) : 0});
    if (timeout) {
        *timeout = {exact.tv_sec, exact.tv_nsec / 1000};
    }
    return result;
}

constinit bool has_thread_pointer = false;

int64_t set_thread_pointer(uint64_t address) {
    has_thread_pointer = true;
    return sys::kernel::thread_set(sys::ThreadSetting::tls, address) == sys::Error::none ? 0
                                                                                         : -EINVAL;
}

Answer old_process_call(const Call& call) {
    switch (call.number) {
    case __NR_arch_prctl:
        return call.integer(0) == ARCH_SET_FS ? set_thread_pointer(call.arguments[1]) : -EINVAL;
    case __NR_time: {
        const auto seconds = static_cast<int64_t>(wall_time() / second);
        if (auto* out = call.pointer<int64_t>(0)) {
            *out = seconds;
        }
        return seconds;
    }
    case __NR_fork:
        return as(__NR_clone, {SIGCHLD});
    case __NR_vfork:
        return as(__NR_clone, {CLONE_VM | CLONE_VFORK | SIGCHLD});
    case __NR_getpgrp:
        return as(__NR_getpgid, {});
    case __NR_alarm:
        return set_alarm(call.arguments[0]);
    case __NR_pause:
        return as(__NR_rt_sigsuspend, {});
    default:
        return std::nullopt;
    }
}

} // namespace

Answer arch_call(const Call& call) {
    constexpr auto here = static_cast<uint64_t>(AT_FDCWD);
    const auto [a, b, c, d, e, f] = call.arguments;
    switch (call.number) {
    case __NR_open:
        return as(__NR_openat, {here, a, b, c});
    case __NR_creat:
        return as(__NR_openat, {here, a, O_CREAT | O_WRONLY | O_TRUNC, b});
    case __NR_stat:
    case __NR_lstat:
        return as(__NR_newfstatat,
                  {here, a, b, call.number == __NR_lstat ? AT_SYMLINK_NOFOLLOW : 0U});
    case __NR_access:
        return as(__NR_faccessat, {here, a, b});
    case __NR_chmod:
        return as(__NR_fchmodat, {here, a, b});
    case __NR_mkdir:
        return as(__NR_mkdirat, {here, a, b});
    case __NR_unlink:
    case __NR_rmdir:
        return as(__NR_unlinkat, {here, a, call.number == __NR_rmdir ? AT_REMOVEDIR : 0U});
    case __NR_rename:
    case __NR_link:
        return as(call.number == __NR_link ? __NR_linkat : __NR_renameat, {here, a, here, b});
    case __NR_symlink:
        return as(__NR_symlinkat, {a, here, b});
    case __NR_readlink:
        return as(__NR_readlinkat, {here, a, b, c});
    case __NR_poll: {
        std::array<int64_t, 2> timeout{call.integer(2) / 1000, call.integer(2) % 1000 * 1'000'000L};
        return as(__NR_ppoll, {a, b, call.integer(2) < 0 ? 0 : address_of(&timeout)});
    }
    case __NR_dup2:
        return call.integer(0) == call.integer(1) && file_at(call.integer(0))
                   ? call.integer(0)
                   : as(__NR_dup3, {a, b});
    case __NR_pipe:
        return as(__NR_pipe2, {a});
    case __NR_select:
        return select(call);
    case __NR_chown:
    case __NR_lchown:
        return as(__NR_fchownat, {here, a, b, c});
    default:
        return old_process_call(call);
    }
}

Text arch_cpu_lines() {
    constexpr unsigned first_brand_leaf = 0x80000002;
    std::array<unsigned, 4> vendor{};
    __get_cpuid(0, &vendor[3], vendor.data(), &vendor[2], &vendor[1]);
    std::array<std::array<unsigned, 4>, 3> brand{};
    for (unsigned leaf = first_brand_leaf; auto& [eax, ebx, ecx, edx] : brand) {
        __get_cpuid(leaf++, &eax, &ebx, &ecx, &edx);
    }
    return Text("vendor_id\t: ", as_text(bytes_of(vendor).first(12)),
                "\nmodel name\t: ", field_text(as_text(bytes_of(brand))), "\n");
}

CloneRequest clone_request(const Call& call) {
    return {call.arguments[0], call.arguments[1], call.pointer<int32_t>(2),
            call.pointer<std::atomic<uint32_t>>(3), call.arguments[4]};
}

uint64_t thread_pointer() {
    uint64_t pointer = 0;
    asm volatile("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

uint64_t thread_pointer_if_any() {
    return has_thread_pointer ? thread_pointer() : 0;
}

/// In the copy, the word for the call's number carries the floating-point modes, which a thread
/// inherits.
uint64_t copy_call_frame(const Call& call, uint64_t stack) {
    Frame& copy = *pointer_to<Frame>(stack - red_zone - sizeof(Frame));
    copy = reinterpret_cast<const Frame&>(call);
    asm volatile("stmxcsr (%0); fnstcw 4(%0)" : : "r"(&copy) : "memory");
    return address_of(&copy);
}

} // namespace barempi::liblinux
