#include "server/mpiproxy/native/process.h"

#include "server/mpiproxy/native/process_group.h"
#include "server/mpiproxy/native/threads.h"

#include <csignal>
#include <sys/epoll.h>
#include <unistd.h>

namespace barempi::proxy {

using Request = channel::SystemRequest;

NativeProcess::NativeProcess(posix::Command command, channel::Block& block,
                             channel::DoorbellPage& doorbells, bool has_input,
                             const posix::Descriptor& poller)
    : command_(std::move(command)), proxy_bell_(doorbells.proxy),
      joined_(doorbells.joined[block.facts.slot]), state_(block.state), slot_(block.facts.slot),
      proxy_(channel::system_endpoint(block.from_rank, block.from_proxy)), has_input_(has_input),
      poller_(poller) {}

void NativeProcess::start(bool join_outputs) {
    std::array<posix::Pipe, 3> pipes{has_input_ ? posix::make_pipe() : posix::Pipe{},
                                     posix::make_pipe(), posix::make_pipe()};
    command_.streams = {pipes[0].read.get(), pipes[1].write.get(),
                        pipes[join_outputs ? 1 : 2].write.get()};
    child_.emplace(command_);
    input_ = std::move(pipes[0].write);
    outputs_ = {std::move(pipes[1].read), std::move(pipes[2].read)};
    for (const posix::Descriptor* end : {&input_, &outputs_[0], &outputs_[1]}) {
        if (*end) {
            posix::set_nonblocking(*end);
            watch(end->get(), EPOLLIN | EPOLLOUT | EPOLLET);
        }
    }
    watch(child_->descriptor(), EPOLLIN);
}

void NativeProcess::watch(int descriptor, uint32_t events) const {
    epoll_event event{events, {.u32 = slot_}};
    posix::check(epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor, &event), "epoll_ctl");
}

void NativeProcess::stop() {
    if (child_) {
        child_->kill();
    }
}

void NativeProcess::pump() {
    if (!child_ || reported_) {
        return;
    }
    watch_for_crash();
    // The exit status is read before the pipes, so that they hold all that the process wrote before
    // it ended.
    if (has_news_ && !status_) {
        status_ = child_->exit_status();
        if (status_) {
            epoll_ctl(poller_.get(), EPOLL_CTL_DEL, child_->descriptor(), nullptr);
        }
    }
    if (std::exchange(has_news_, false) || ring_is_full_) {
        ring_is_full_ = !pump_output(0) || !pump_output(1);
    }
    pump_input();
}

/// Returns false if the ring is full.
bool NativeProcess::pump_output(unsigned index) {
    constexpr size_t record_size = sizeof(Request) + channel::largest_system_payload;
    while (outputs_[index]) {
        std::byte* record = proxy_.out.reserve(record_size);
        if (!record) {
            return false;
        }
        const MutableBytes room =
            put({record, record_size}, bytes_of(Request{Request::Kind::write, 0, index + 1}));
        const ssize_t size = read(outputs_[index].get(), room.data(), room.size());
        if (size == 0) {
            outputs_[index].close();
        }
        if (size <= 0) {
            break;
        }
        proxy_.out.commit(sizeof(Request) + size);
        ring_proxy();
    }
    return true;
}

/// A pipe does not show when its reader wants more, so this asks for input until the pipe is full.
void NativeProcess::pump_input() {
    if (const Bytes record = proxy_.in.peek(); !record.empty()) {
        const Bytes data = record.subspan(sizeof(channel::SystemReply));
        const ssize_t size =
            write(input_.get(), data.data() + input_written_, data.size() - input_written_);
        input_written_ += std::max<ssize_t>(size, 0);
        if (data.empty() || (size < 0 && errno != EAGAIN)) {
            input_.close();
        } else if (input_written_ < data.size()) {
            return;
        }
        (void)proxy_.in.pop(record);
        input_written_ = 0;
        input_asked_ = false;
    }
    const Request request{Request::Kind::read, 0, channel::largest_system_payload};
    if (input_ && !input_asked_ && proxy_.out.push(bytes_of(request))) {
        input_asked_ = true;
        ring_proxy();
    }
}

pid_t NativeProcess::member() const {
    const auto joined = static_cast<pid_t>(joined_.load());
    return joined > 0 && getpgid(joined) == id() ? joined : id();
}

void NativeProcess::watch_for_crash() {
    using Stage = channel::NativeCrash::Stage;
    if (state_.crash.stage == Stage::posing) { // Pairs with libmpi's `pose`.
        crashed_ = view_crashed_thread(member(), state_.crash);
        state_.crash.stage = Stage::seen;
    }
}

std::optional<uint64_t> NativeProcess::rest(Outsiders& outsiders) const {
    if (reported_) {
        return 0;
    }
    const auto switches = child_ ? switches_at_rest(member(), state_, outsiders) : std::nullopt;
    return switches && (member() == id() || process_group::others_wait_for(id(), member()))
               ? switches
               : std::nullopt;
}

std::vector<formats::ThreadView> NativeProcess::inspect() const {
    return child_ && !status_ ? view_threads(member()) : crashed_;
}

void NativeProcess::ring_proxy() {
    (void)proxy_bell_.ring(slot_); // The proxy is this very thread, and so awake.
}

std::optional<sys::Ending> NativeProcess::take_ending() {
    if (!status_ || ring_is_full_ || std::exchange(reported_, true)) {
        return std::nullopt;
    }
    if (!crashed_.empty() && state_.crash.signal != 0 &&
        state_.phase != formats::Phase::finalized) {
        status_ = {true, state_.crash.signal}; // A script may have outlived its program.
    }
    if (status_->signalled && status_->code == SIGSEGV && !crashed_.empty()) {
        return sys::Ending{sys::Cause::bad_address, 0, state_.crash.address,
                           crashed_[0].registers.instruction};
    }
    return sys::Ending{.cause = status_->signalled ? sys::Cause::signalled : sys::Cause::exited,
                       .code = status_->code};
}

} // namespace barempi::proxy
