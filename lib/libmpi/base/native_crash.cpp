#include "libmpi/base/native_crash.h"

#include <csignal>
#include <ucontext.h>
#include <unistd.h>

namespace barempi::mpi {
namespace {

using channel::NativeCrash;

/// Only the first thread to crash is shown. Each waits for the proxy, for a second at most.
void hold(const Attachment& attachment, int signal, const void* context, uint64_t address) {
    NativeCrash& crash = attachment.block().state.crash;
    if (auto none = NativeCrash::Stage::none;
        crash.stage.compare_exchange_strong(none, NativeCrash::Stage::claimed)) {
        crash.signal = signal;
        crash.context = address_of(context);
        crash.address = address;
        crash.tls = address_of(__builtin_thread_pointer());
        crash.stage = NativeCrash::Stage::posing; // Pairs with NativeProcess::watch_for_crash.
        attachment.wake_proxy();
    }
    for (int tries = 0; tries < 1'000 && crash.stage != NativeCrash::Stage::seen; tries++) {
        usleep(1'000);
    }
}

void on_crash(int signal, siginfo_t* information, void* context) {
    hold(Attachment::get(), signal, context,
         information->si_code == SI_KERNEL ? sys::Ending::unknown_address
                                           : address_of(information->si_addr));
    std::raise(signal); // It arrives once this handler has returned, and is no longer installed.
}

} // namespace

void hold_for_backtrace(const Attachment& attachment) {
    ucontext_t context{};
    getcontext(&context);
    hold(attachment, 0, &context, sys::Ending::unknown_address);
}

void hold_on_crash() {
    constexpr size_t stack_size = 64 * kib;
    if (stack_t stack{}; sigaltstack(nullptr, &stack) == 0 && stack.ss_flags == SS_DISABLE) {
        stack = {new std::byte[stack_size], 0, stack_size};
        sigaltstack(&stack, nullptr);
    }
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
        struct sigaction action {};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
            action.sa_sigaction = on_crash;
            action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
            sigaction(signal, &action, nullptr);
        }
    }
}

} // namespace barempi::mpi
