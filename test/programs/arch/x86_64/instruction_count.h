// Counts a thread's instructions exactly, by taking a trap after each. It needs Linux's signals.
#pragma once

#include <csignal>
#include <cstdint>
#include <ucontext.h>

template <typename Work> int64_t instructions_of(Work work) {
    static volatile int64_t count;
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int signal, siginfo_t* /*info*/, void* context) {
        constexpr greg_t trap_flag = 0x100;
        if (signal == SIGUSR1) {
            static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] ^= trap_flag;
        }
        count = count + 1;
    };
    sigaction(SIGTRAP, &action, nullptr);
    sigaction(SIGUSR1, &action, nullptr);
    count = 0;
    raise(SIGUSR1);
    work();
    raise(SIGUSR1);
    return count;
}
