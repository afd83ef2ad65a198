#include "server/mpiproxy/native/threads.h"

#include "libcore/stack_words.h"
#include "server/mpiproxy/native/procfs.h"
#include "sys_host.h"

#include <elf.h>
#include <filesystem>
#include <sstream>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

namespace barempi::proxy {
namespace {

/// Returns the code of the program and its libraries, in ascending order. A line of /proc/PID/maps
/// is "BEGIN-END ACCESS OFFSET DEVICE INODE PATH".
std::vector<formats::CodeMapping> code_of(pid_t process) {
    std::vector<formats::CodeMapping> code;
    std::istringstream lines(procfs::text_of(process, "maps"));
    for (std::string line; std::getline(lines, line);) {
        std::istringstream fields(line);
        formats::CodeMapping mapping;
        char dash = 0;
        std::string access;
        fields >> std::hex >> mapping.pages.begin >> dash >> mapping.pages.end >> access >>
            mapping.offset;
        if (const size_t path = line.find('/');
            path != line.npos && access.find('x') != access.npos) {
            mapping.path = line.substr(path);
            code.push_back(std::move(mapping));
        }
    }
    return code;
}

bool read_memory(pid_t process, uint64_t address, MutableBytes out) {
    const iovec local{out.data(), out.size()};
    const iovec remote{pointer_to(address), out.size()};
    return process_vm_readv(process, &local, 1, &remote, 1, 0) == std::ssize(out);
}

formats::ThreadView view_of(pid_t process, const sys::Registers& registers) {
    std::array<std::byte, sys::page_size> page{};
    auto page_at = [&](uint64_t address) {
        return read_memory(process, address, page) ? Bytes(page) : Bytes();
    };
    formats::ThreadView view{registers, page_at(align_down(registers.stack, page.size())).empty(),
                             std::vector<formats::StackWord>(formats::most_stack_words)};
    const std::vector<formats::CodeMapping> code = code_of(process);
    std::vector<Range> ranges(code.size());
    std::ranges::transform(code, ranges.begin(), &formats::CodeMapping::pages);
    view.stack.resize(core::sift_stack(registers, {}, ranges, page_at, view.stack));
    view.choose_libraries(code);
    std::error_code ignored;
    view.program =
        std::filesystem::read_symlink("/proc/" + std::to_string(process) + "/exe", ignored);
    return view;
}

bool is_in_state(pid_t thread, std::string_view letters) {
    return procfs::shows_state(procfs::text_of(thread, "status"), letters);
}

/// Waits for a traced thread to stop. Returns the signal that it was about to get, or 0, or nothing
/// if it has ended instead. There is no timeout, since a thread that stopped later would stay
/// stopped. WNOWAIT leaves the exit status for the process's owner to collect.
std::optional<int> await_stop(pid_t thread) {
    for (; is_in_state(thread, "RSDt"); usleep(100)) {
        siginfo_t news{};
        if (waitid(P_PID, thread, &news, WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL) != 0) {
            break;
        }
        if (news.si_pid != 0 && news.si_code == CLD_TRAPPED) {
            return news.si_status >> 8 == 0 ? news.si_status : 0;
        }
        if (news.si_pid != 0) {
            break;
        }
    }
    return std::nullopt;
}

std::optional<formats::ThreadView> view_thread(pid_t process, pid_t thread) {
    // A thread that waits for a disk could take long to stop, so it is left alone.
    if (!is_in_state(thread, "RS") || ptrace(PTRACE_SEIZE, thread, 0, 0) != 0) {
        return std::nullopt;
    }
    ptrace(PTRACE_INTERRUPT, thread, 0, 0);
    const auto signal = await_stop(thread);
    if (!signal && thread != process) {
        waitpid(thread, nullptr,
                WNOHANG | __WALL); // A traced thread that has ended waits for this.
    }
    std::optional<formats::ThreadView> view;
    user_regs_struct registers{};
    if (iovec room{&registers, sizeof registers};
        signal && ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &room) == 0) {
        view = view_of(process, sys::arch::registers_from(registers));
    }
    ptrace(PTRACE_DETACH, thread, 0, signal.value_or(0));
    return view;
}

} // namespace

std::vector<formats::ThreadView> view_threads(pid_t process) {
    std::vector<formats::ThreadView> views;
    for (const pid_t thread : procfs::threads_of(process)) {
        if (views.size() == formats::most_viewed_threads) {
            break;
        }
        if (auto view = view_thread(process, thread)) {
            views.push_back(std::move(*view));
        }
    }
    return views;
}

std::vector<formats::ThreadView> view_crashed_thread(pid_t process,
                                                     const channel::NativeCrash& crash) {
    mcontext_t context{};
    if (!read_memory(process, crash.context + offsetof(ucontext_t, uc_mcontext),
                     mutable_bytes_of(context))) {
        return {};
    }
    sys::Registers registers = sys::arch::registers_from(context);
    registers.tls = crash.tls;
    return {view_of(process, registers)};
}

} // namespace barempi::proxy
