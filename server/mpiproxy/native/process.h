// A rank as a Linux process. Its standard streams are pipes, and this does for them what liblinux
// does on a node, so the rest of the proxy cannot tell the difference.
#pragma once

#include "libchannel/block.h"
#include "libchannel/host_call.h"
#include "libformats/thread_view.h"
#include "libposix/child.h"
#include "server/mpiproxy/native/quiescence.h"

namespace barempi::proxy {

class NativeProcess {
  public:
    /// Its pipes and its ending become events of `poller`, an epoll set, that name its slot.
    NativeProcess(posix::Command command, channel::Block& block, channel::DoorbellPage& doorbells,
                  bool has_input, const posix::Descriptor& poller);

    void start(bool join_outputs);
    void stop();
    /// 0 until it has started.
    pid_t id() const { return child_ ? child_->id() : 0; }
    /// The process that uses MPI, which under a script is not the first.
    pid_t member() const;

    /// Notes that one of the process's epoll events has come. Until then, `pump` makes no system
    /// calls.
    void take_news() { has_news_ = true; }
    /// Moves what it can between the pipes and the rank's system channels.
    void pump();
    /// Reports the end once, after all of the output is in the ring.
    std::optional<sys::Ending> take_ending();

    // These do for one process what core::CoreClient's functions of the same names do.
    std::optional<uint64_t> rest(Outsiders& outsiders) const;
    std::vector<formats::ThreadView> inspect() const;

  private:
    void watch(int descriptor, uint32_t events) const;
    void watch_for_crash();
    bool pump_output(unsigned index);
    void pump_input();
    void ring_proxy();

    posix::Command command_;
    channel::Doorbell& proxy_bell_;
    const std::atomic<uint32_t>& joined_;
    channel::RankState& state_;
    std::vector<formats::ThreadView> crashed_;
    unsigned slot_;
    channel::Endpoint proxy_;
    bool has_input_;
    const posix::Descriptor& poller_;
    bool has_news_ = false;
    std::optional<posix::Child> child_;
    std::optional<posix::ExitStatus> status_;
    bool reported_ = false;

    std::array<posix::Descriptor, 2> outputs_;
    bool ring_is_full_ = false;
    posix::Descriptor input_;
    bool input_asked_ = false;
    size_t input_written_ = 0;
};

} // namespace barempi::proxy
