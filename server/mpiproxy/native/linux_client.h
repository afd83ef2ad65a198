// The CoreClient on Linux: shared memory is memfd, and a process is fork and exec.
#pragma once

#include "libcore/core_client.h"
#include "server/mpiproxy/native/process.h"

#include <map>

namespace barempi::proxy {

class LinuxClient final : public core::CoreClient {
  public:
    /// With `pin`, each rank stays on the processors of its cores.
    LinuxClient(unsigned cores, bool pin, bool join_outputs);

    core::Resources resources() override;
    std::optional<core::SharedMemory> allocate(size_t size, sys::Placement placement) override;
    core::Failure load(const core::Launch& launch) override;
    void start(unsigned slot) override;
    void stop(unsigned slot) override;
    void destroy(unsigned slot) override;
    bool catches(unsigned slot, const channel::RankState& state, int signal) override;
    void signal(unsigned slot, channel::RankState& state, int signal) override;
    std::optional<core::ProcessEnding> next_ending() override;
    std::optional<uint64_t> quiescent_epoch() override;
    std::vector<formats::ThreadView>
    inspect(core::RankSpace space, std::span<const formats::CodeMapping> libraries) override;
    void wake(const std::atomic<uint32_t>& word) override;

    void pump();
    /// Sleeps until a process needs `pump`, a rank rings, `other` is readable or the deadline
    /// passes.
    void wait(int other, Nanoseconds deadline);
    bool has_endings() const { return !endings_.empty(); }

  private:
    void release(MutableBytes memory) override;

    unsigned cores_;
    bool join_outputs_;
    std::vector<int> pinned_cpus_;
    posix::Descriptor event_;
    posix::Descriptor poller_; // An epoll set, so that a rank without news costs no system call.
    posix::Descriptor outboxes_;
    std::map<const std::byte*, posix::Descriptor> files_;
    std::map<unsigned, NativeProcess> processes_;
    std::vector<core::ProcessEnding> endings_;
};

} // namespace barempi::proxy
