#include "libmpi/whereabouts.h"

#include "libmpi/runtime.h"

#include <csignal>
#include <ucontext.h>
#include <unistd.h>

namespace barempi::mpi {
namespace {

using channel::NativeCrash;
using formats::WaitReport;

void write_text(std::span<char> field, std::string_view text) {
    field[text.copy(field.data(), field.size() - 1)] = '\0';
}

bool is_collective(const Envelope& envelope) {
    const auto traffic = Traffic{envelope.context % static_cast<uint32_t>(Traffic::count)};
    return traffic == Traffic::collective || traffic == Traffic::subgroup;
}

/// This needs no memory, for it may be the lack of that which the rank waits for.
void write_name(std::span<char> field, const Communicator& communicator) {
    const bool is_window =
        active_runtime->windows.find(reinterpret_cast<MPI_Win>(communicator.handle));
    const bool is_file =
        active_runtime->files.find(reinterpret_cast<MPI_File>(communicator.handle));
    const std::string_view kind = is_file                     ? "the file "
                                  : !is_window                ? ""
                                  : communicator.name.empty() ? "a window"
                                                              : "the window ";
    write_text(field.subspan(kind.copy(field.data(), kind.size())), communicator.name);
}

void pose(const void* context, uint64_t address) {
    const Attachment& attachment = Attachment::get();
    NativeCrash& crash = attachment.block().state.crash;
    if (auto none = NativeCrash::Stage::none;
        crash.stage.compare_exchange_strong(none, NativeCrash::Stage::claimed)) {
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
    pose(context, information->si_code == SI_KERNEL ? sys::Ending::unknown_address
                                                    : address_of(information->si_addr));
    std::raise(signal); // It arrives once this handler has returned, and is no longer installed.
}

} // namespace

void describe_wait(WaitReport& out, const Request* subject, const Arrivals& arrivals) {
    const bool is_message = subject && (subject->peer || subject->is_receive);
    out.kind = !is_message                                  ? WaitReport::Kind::other
               : subject->errand == Request::Errand::window ? WaitReport::Kind::window
               : subject->errand == Request::Errand::lock   ? WaitReport::Kind::lock
               : is_collective(subject->envelope)           ? WaitReport::Kind::collective
               : subject->is_receive                        ? WaitReport::Kind::receive
                                                            : WaitReport::Kind::send;
    out.peer = is_message && subject->peer ? subject->peer->process : ProcessId::none;
    out.tag = is_message ? subject->envelope.tag : 0;
    out.stack = address_of(__builtin_frame_address(0));
    write_text(out.function, current_function + 1); // Without the P of PMPI_.

    const Communicator* communicator =
        is_message && active_runtime ? active_runtime->find_any(subject->comm) : nullptr;
    out.communicator_size = communicator ? communicator->size() : 0;
    communicator ? write_name(out.communicator, *communicator) : write_text(out.communicator, "");

    const Unmatched* unmatched = arrivals.oldest_unmatched;
    const bool holds_one = unmatched && !is_collective(unmatched->envelope);
    out.unexpected_from = holds_one ? unmatched->from->process : ProcessId::none;
    out.unexpected_tag = holds_one ? unmatched->envelope.tag : 0;
    out.refused_from = arrivals.refused_from;
}

ShownAsleep::ShownAsleep(channel::RankState& state, const Request* subject,
                         const Arrivals& arrivals) {
    if (auto* free = std::ranges::find(state.sleeps, WaitReport::Kind::none, &WaitReport::kind);
        free != state.sleeps.end() && current_function) {
        describe_wait(*(place_ = free), subject, arrivals);
    }
}

ShownAsleep::~ShownAsleep() {
    if (place_) {
        place_->kind = WaitReport::Kind::none;
    }
}

void pose_here() {
    ucontext_t context{};
    getcontext(&context);
    pose(&context, sys::Ending::unknown_address);
}

/// The program's own handlers, and a sanitizer's, are left alone.
void pose_on_crash() {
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
